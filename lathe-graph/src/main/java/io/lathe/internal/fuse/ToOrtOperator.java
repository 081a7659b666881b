package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.DataType;
import java.util.Map;

/**
 * Gives a float32 norm or GELU to the kernel that ONNX Runtime has for it in every opset. ONNX
 * Runtime then takes in the bias and the residual before it by itself.
 */
final class ToOrtOperator implements Rule {
  @Override
  public String name() {
    return "to-ort-operator";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (!node.domain().equals(FusedOps.LATHE)
        || !PatternMatch.hasType(node.output(), DataType.FLOAT32, graph)) {
      return Outcome.NO_MATCH;
    }
    Splice splice = new Splice(node, graph);
    if (NormPattern.isNorm(node)) {
      String op =
          node.op().equals(NormPattern.LAYER)
              ? "LayerNormalization"
              : "SimplifiedLayerNormalization";
      return splice.finish(splice.main("", op, node.attributes(), node.inputs()));
    }
    if (node.op().equals("Gelu")) {
      String op = node.textAttribute("approximate", "none").equals("tanh") ? "FastGelu" : "Gelu";
      return splice.finish(splice.main(FusedOps.MICROSOFT, op, Map.of(), node.inputs()));
    }
    return Outcome.NO_MATCH;
  }
}
