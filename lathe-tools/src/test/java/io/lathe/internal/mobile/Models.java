package io.lathe.internal.mobile;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Random;

/** A model under construction, with seeded weights. */
final class Models {
  final GraphBuilder graph = new GraphBuilder(17);
  private final Random random;

  Models(long seed) {
    random = new Random(seed);
  }

  Tensor noise(double size, long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (size * random.nextGaussian());
    }
    return Tensor.of(Shape.of(dims), values);
  }

  String weight(long... dims) {
    return graph.constant(noise(0.2, dims));
  }

  String op(String op, String... operands) {
    return graph.op(op, operands);
  }

  Model model(String... outputs) {
    return Model.of(ShapeInference.infer(graph.build(outputs)));
  }
}
