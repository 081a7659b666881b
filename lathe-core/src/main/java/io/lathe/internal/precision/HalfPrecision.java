package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Turns a float32 model into standard ONNX with the same signature that uses FP16 where safe. */
public final class HalfPrecision {
  private HalfPrecision() {}

  /** A converted model, and what was done to it. */
  public record Result(OnnxModel model, Summary summary) {}

  /**
   * What a conversion did.
   *
   * @param fp32Nodes why each node that still computes in FP32 does, by node name
   */
  public record Summary(
      int fp16Nodes,
      Map<String, String> fp32Nodes,
      int castsAdded,
      long weightBytesBefore,
      long weightBytesAfter) {
    public Summary {
      fp32Nodes = Collections.unmodifiableMap(new LinkedHashMap<>(fp32Nodes));
    }
  }

  /**
   * Converts a model whose types have been inferred. Its nodes keep their names.
   *
   * @param unfit values that must stay in FP32 whatever the graph suggests: see {@link Peaks}
   */
  public static Result convert(OnnxModel model, Set<String> unfit) {
    OnnxModel prepared =
        model.graph().nodes().stream().anyMatch(node -> node.is("Gemm"))
            ? Gemms.split(model, new Assignment(model, unfit)::isHalf)
            : model;
    Assignment assignment = new Assignment(prepared, unfit);
    Conversion conversion = new Conversion(prepared.graph(), assignment);
    Graph converted = conversion.graph();
    return new Result(
        model.withGraph(converted),
        new Summary(
            assignment.halfNodes(),
            assignment.kept(),
            conversion.casts(),
            weightBytes(model.graph()),
            weightBytes(converted)));
  }

  private static long weightBytes(Graph graph) {
    return graph.initializers().values().stream().mapToLong(t -> t.data().byteSize()).sum();
  }
}
