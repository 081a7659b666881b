package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Gives float32 attention to ONNX Runtime's MultiHeadAttention. An instance serves one model. */
final class ToOrtAttention implements Rule {
  /** Layers share the causal mask for each count of queries and keys. */
  private final Map<Dims, String> triangles = new HashMap<>();

  @Override
  public String name() {
    return "to-ort-attention";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    AttentionPattern attention = AttentionPattern.of(node).orElse(null);
    if (attention == null || !PatternMatch.hasType(node.output(), DataType.FLOAT32, graph)) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    Dims query = splice.sizes(attention.query());
    Dims scores = Dims.of(query.dim(2), splice.sizes(attention.key()).dim(2));
    String bias = attention.bias();
    boolean mayHideRows = attention.zeroMaskedRows() && bias != null && !isFinite(bias, graph);
    if (attention.causal()) {
      String triangle = triangles.computeIfAbsent(scores, _ -> attention.causalBias(splice));
      bias = bias == null ? triangle : splice.op("Add", bias, triangle);
    }
    // The kernel has no guard: such a row gets a harmless bias, and its result is then zeroed.
    String visible = null;
    if (mayHideRows && bias != null) {
      String largest =
          splice.opset() >= 18
              ? splice.op("ReduceMax", bias, splice.longs(3))
              : splice.op("ReduceMax", Map.of("axes", Attribute.ints(3)), bias);
      String hidden = splice.op("Less", largest, splice.number(DataType.FLOAT32, -Float.MAX_VALUE));
      bias = splice.op("Where", hidden, splice.number(DataType.FLOAT32, 0), bias);
      visible = splice.cast(splice.op("Not", hidden), DataType.FLOAT32);
    }
    List<String> operands = new ArrayList<>();
    Stream.of(attention.query(), attention.key(), attention.value())
        .forEach(value -> operands.add(AttentionPattern.joinHeads(value, splice)));
    if (bias != null) {
      Dims full = Shapes.matrices(Shapes.stack(splice.sizes(bias)), scores.dim(0), scores.dim(1));
      operands.addAll(List.of("", "", splice.expand(bias, full)));
    }
    Map<String, Attribute> attributes =
        Map.of(
            "num_heads", new Attribute.Int(query.dim(1).value()),
            "scale", new Attribute.Real(attention.scale()));
    String tokens = splice.main(FusedOps.MICROSOFT, "MultiHeadAttention", attributes, operands);
    String result = AttentionPattern.splitHeads(tokens, query.dim(1), splice);
    return splice.finish(visible == null ? result : splice.op("Mul", result, visible));
  }

  private static boolean isFinite(String bias, GraphEditor graph) {
    return PatternMatch.producer(bias, "Where", graph)
        .filter(
            choice ->
                choice.inputs().stream()
                    .skip(1)
                    .allMatch(
                        v -> PatternMatch.number(v, graph).filter(Double::isFinite).isPresent()))
        .isPresent();
  }
}
