package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Tensor;
import java.util.List;

/**
 * Folds a BatchNormalization into the Conv, ConvTranspose or Gemm before it.
 *
 * <pre>
 * BatchNormalization(Conv(x, W, b), γ, β, μ, σ²)   →   Conv(x, s·W, s·(b − μ) + β)
 * where s = γ / √(σ² + ε)
 * </pre>
 */
final class FoldBatchNorm implements Rule {
  @Override
  public String name() {
    return "fold-batch-norm";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    LinearLayer layer =
        node.is("BatchNormalization")
            ? LinearLayer.producing(node.input(0), graph).orElse(null)
            : null;
    if (layer == null) {
      return Outcome.NO_MATCH;
    }
    // Before opset 14, asking for the running statistics is what selects training.
    if (node.intAttribute("training_mode", 0) != 0 || node.outputs().size() > 1) {
      return Outcome.declined("it is in training mode");
    }
    if (node.intAttribute("spatial", 1) == 0) {
      return Outcome.declined("its statistics are per activation (spatial = 0)");
    }
    List<Tensor> parameters =
        node.inputs().stream()
            .skip(1)
            .flatMap(value -> graph.constant(value).stream())
            .filter(layer::isChannelVector)
            .toList();
    if (parameters.size() != 4) {
      return Outcome.declined("its parameters are not one constant per channel");
    }
    Tensor gamma = parameters.get(0);
    Tensor beta = parameters.get(1);
    Tensor mean = parameters.get(2);
    Tensor variance = parameters.get(3);
    double epsilon = node.floatAttribute("epsilon", 1e-5f);
    double[] scale =
        layer.each(c -> gamma.getDouble(c) / Math.sqrt(variance.getDouble(c) + epsilon));
    double[] shift = layer.each(c -> beta.getDouble(c) - scale[c] * mean.getDouble(c));
    return layer.absorb(node, scale, shift, graph);
  }
}
