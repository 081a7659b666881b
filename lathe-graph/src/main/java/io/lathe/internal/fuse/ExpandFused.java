package io.lathe.internal.fuse;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.DataType;
import java.util.Map;

/** Writes a fused node in standard operators of the model's opset, computing in float32. */
final class ExpandFused implements Rule {
  @Override
  public String name() {
    return "expand-fused";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.domain().equals(FusedOps.LATHE)
        || SizesNodes.is(node)
        || PatternMatch.isFused(node, "PackedAttention")) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    Node wide =
        node.withInputs(node.inputs().stream().map(v -> splice.cast(v, DataType.FLOAT32)).toList());
    String result =
        switch (node.op()) {
          case NormPattern.LAYER, NormPattern.RMS -> norm(wide, splice);
          case "Gelu" -> gelu(wide, splice);
          case "Attention" -> attention(AttentionPattern.of(wide).orElseThrow(), splice);
          default -> throw new BadInputException(node + " is not one of Lathe's operators");
        };
    return splice.finish(splice.cast(result, splice.dataType(node.input(0))));
  }

  private static String norm(Node node, Splice splice) {
    boolean layer = node.op().equals(NormPattern.LAYER);
    if (splice.opset() >= (layer ? 17 : 23)) {
      String op = layer ? "LayerNormalization" : "RMSNormalization";
      return splice.main("", op, node.attributes(), node.inputs());
    }
    String x = node.input(0);
    String centred = layer ? splice.op("Sub", x, mean(x, splice)) : x;
    String variance = mean(splice.op("Mul", centred, centred), splice);
    String epsilon = number(node.floatAttribute("epsilon", 0), splice);
    String deviation = splice.op("Sqrt", splice.op("Add", variance, epsilon));
    String scaled = splice.op("Mul", splice.op("Div", centred, deviation), node.input(1));
    return node.hasInput(2) ? splice.op("Add", scaled, node.input(2)) : scaled;
  }

  private static String mean(String x, Splice splice) {
    int last = splice.sizes(x).rank() - 1;
    return splice.opset() >= 18
        ? splice.op("ReduceMean", x, splice.longs(last))
        : splice.op("ReduceMean", Map.of("axes", Attribute.ints(last)), x);
  }

  private static String gelu(Node node, Splice splice) {
    if (splice.opset() >= 20) {
      return splice.main("", "Gelu", node.attributes(), node.inputs());
    }
    String x = node.input(0);
    String gate;
    if (node.textAttribute("approximate", "none").equals("tanh")) {
      String cubic = times(splice.op("Mul", x, x), FuseGelu.CUBIC, splice);
      String slope = splice.op("Add", cubic, number(FuseGelu.LINEAR, splice));
      gate = splice.op("Tanh", splice.op("Mul", x, slope));
    } else {
      gate = splice.op("Erf", times(x, FuseGelu.ROOT_HALF, splice));
    }
    return splice.op("Mul", times(x, 0.5, splice), splice.op("Add", gate, number(1, splice)));
  }

  private static String attention(AttentionPattern attention, Splice splice) {
    String product =
        splice.op("MatMul", attention.query(), splice.transposeMatrices(attention.key()));
    String scores = times(product, attention.scale(), splice);
    if (attention.bias() != null) {
      scores = splice.op("Add", scores, attention.bias());
    }
    if (attention.causal()) {
      scores = splice.op("Add", scores, attention.causalBias(splice));
    }
    String weights = splice.op("Softmax", Map.of("axis", new Attribute.Int(3)), scores);
    if (attention.zeroMaskedRows()) {
      weights = splice.op("Where", splice.op("IsNaN", weights), number(0, splice), weights);
    }
    return splice.op("MatMul", weights, attention.value());
  }

  private static String times(String x, double factor, Splice splice) {
    return splice.op("Mul", x, number(factor, splice));
  }

  private static String number(double value, Splice splice) {
    return splice.number(DataType.FLOAT32, value);
  }
}
