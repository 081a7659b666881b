package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns a float32 model into standard ONNX with the same signature that uses FP16 where safe. */
public final class HalfPrecision {
  /** The reason given for a node that makes or reads an unfit value. */
  public static final String OUT_OF_RANGE = "seen outside FP16's range";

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
    return convert(model, unfit, Set.of());
  }

  /** Does the same, and keeps the {@code sensitive} nodes in FP32 too. */
  public static Result convert(OnnxModel model, Set<String> unfit, Set<String> sensitive) {
    OnnxModel prepared =
        model.graph().nodes().stream().anyMatch(node -> node.is("Gemm"))
            ? Gemms.split(model, new Assignment(model, unfit, sensitive)::isHalf)
            : model;
    Assignment assignment = new Assignment(prepared, unfit, sensitive);
    Conversion conversion = new Conversion(prepared.graph(), assignment);
    Graph converted = conversion.graph();
    return new Result(
        model.withGraph(converted),
        new Summary(
            assignment.halfNodes(),
            assignment.kept(),
            conversion.casts(),
            model.graph().weightBytes(),
            converted.weightBytes()));
  }

  /** Returns the names of the nodes that {@link #convert} gives to FP16, in the graph's order. */
  public static List<String> convertible(OnnxModel model, Set<String> unfit) {
    Assignment assignment = new Assignment(model, unfit, Set.of());
    return model.graph().nodes().stream().filter(assignment::isHalf).map(Node::name).toList();
  }
}
