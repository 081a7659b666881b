package io.lathe.internal.numerics.layers;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.numerics.format.Approximate;
import io.lathe.internal.numerics.format.Lanes;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * The approximate form of an operator with one float32 input and a result of its shape.
 *
 * @param inPlace turns the input's elements into the result's
 */
public record VectorFunction(String op, String input, BiConsumer<float[], Shape> inPlace) {
  /** Before this opset, Softmax works on its axis and all later ones together. */
  private static final int SOFTMAX_OF_ONE_AXIS = 13;

  private static final float DEFAULT_EPSILON = 1e-5f;

  private interface Scalar {
    float of(float x);
  }

  public Tensor apply(Tensor x) {
    float[] values = x.toFloats();
    if (values.length > 0) {
      inPlace.accept(values, x.shape());
    }
    return Tensor.of(x.shape(), values);
  }

  static VectorFunction silu(String input) {
    return each("SiLU", input, Approximate::silu);
  }

  /** Returns the function for a standard node, or for one that {@link Transformers} has fused. */
  static Optional<VectorFunction> of(Node node, Graph graph, int opset) {
    boolean fused = node.domain().equals(Transformers.DOMAIN);
    if (!(fused || node.domain().isEmpty()) || !node.hasInput(0)) {
      return Optional.empty();
    }
    String x = node.input(0);
    return switch (node.op()) {
      case "Exp" -> Optional.of(each("Exp", x, Approximate::exp));
      case "Sigmoid" -> Optional.of(each("Sigmoid", x, Approximate::sigmoid));
      case "Gelu" -> Optional.of(each("Gelu", x, Approximate::gelu));
      case "Swish" -> Optional.of(silu(x)).filter(_ -> node.floatAttribute("alpha", 1) == 1);
      case "Softmax" -> Optional.of(softmax(node, opset));
      case "LayerNorm", "RmsNorm", "InstanceNormalization" -> norm(node, graph);
      default -> Optional.empty();
    };
  }

  private static VectorFunction each(String op, String input, Scalar function) {
    return new VectorFunction(
        op,
        input,
        (values, _) -> {
          for (int i = 0; i < values.length; i++) {
            values[i] = function.of(values[i]);
          }
        });
  }

  private static VectorFunction softmax(Node node, int opset) {
    boolean oneAxis = opset >= SOFTMAX_OF_ONE_AXIS;
    int axis = (int) node.intAttribute("axis", oneAxis ? -1 : 1);
    return new VectorFunction(
        "Softmax",
        node.input(0),
        (values, shape) -> {
          Lanes lanes = Lanes.along(shape, axis);
          Approximate.softmax(values, oneAxis ? lanes : lanes.flattened());
        });
  }

  private static Optional<VectorFunction> norm(Node node, Graph graph) {
    List<String> names = node.inputs().stream().skip(1).filter(name -> !name.isEmpty()).toList();
    List<float[]> parameters =
        names.stream()
            .flatMap(name -> graph.constant(name).stream())
            .map(Tensor::toFloats)
            .toList();
    if (parameters.size() < names.size()) {
      return Optional.empty();
    }
    float[] scale = parameters.getFirst();
    float[] bias = parameters.size() > 1 ? parameters.getLast() : new float[] {0};
    float epsilon = node.floatAttribute("epsilon", DEFAULT_EPSILON);
    boolean perChannel = node.is("InstanceNormalization");
    BiConsumer<float[], Shape> inPlace =
        (values, shape) -> {
          int row = perChannel ? Lanes.along(shape, 1).inner() : (int) shape.dim(-1);
          Approximate.normalize(values, row, !node.op().equals("RmsNorm"), epsilon);
          for (int i = 0; i < values.length; i++) {
            int at = perChannel ? i / row : i;
            values[i] = values[i] * scale[at % scale.length] + bias[at % bias.length];
          }
        };
    return Optional.of(new VectorFunction(node.op(), node.input(0), inPlace));
  }
}
