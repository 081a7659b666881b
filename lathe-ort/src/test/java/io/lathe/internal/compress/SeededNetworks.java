package io.lathe.internal.compress;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/** Small seeded models, with their inputs. */
final class SeededNetworks {
  private final Random random = new Random(7);
  final GraphBuilder graph;

  SeededNetworks(int opset) {
    graph = new GraphBuilder(opset);
  }

  Tensor noise(double deviation, long... dims) {
    Shape shape = Shape.of(dims);
    float[] values = new float[(int) shape.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (deviation * random.nextGaussian());
    }
    return Tensor.of(shape, values);
  }

  String weights(double deviation, long... dims) {
    return graph.constant(noise(deviation, dims));
  }

  String conv(String x, int from, int to, int groups) {
    return graph.op(
        "Conv",
        Map.of("pads", Attribute.ints(1, 1, 1, 1), "group", new Attribute.Int(groups)),
        x,
        weights(Math.sqrt(groups / (4.5 * from)), to, from / groups, 3, 3),
        weights(0.1, to));
  }

  /** Takes x[1,4,8,8] through a pool, a residual block with groups, and both kinds of product. */
  OnnxModel cnn() {
    String stem = graph.op("Relu", conv(graph.input("x", 1, 4, 8, 8), 4, 16, 1));
    String pooled = graph.op("MaxPool", Map.of("kernel_shape", Attribute.ints(2, 2)), stem);
    String branch = conv(graph.op("Relu", conv(pooled, 16, 16, 4)), 16, 16, 1);
    String head = conv(graph.op("Relu", graph.op("Add", branch, pooled)), 16, 40, 1);
    String flat = graph.op("Flatten", graph.op("GlobalAveragePool", head));
    String hidden =
        graph.op(
            "Gemm",
            Map.of("transB", new Attribute.Int(1)),
            flat,
            weights(0.2, 33, 40),
            weights(0.1, 33));
    return finish(graph.op("MatMul", hidden, weights(0.2, 33, 24)));
  }

  OnnxModel finish(String... outputs) {
    return ShapeInference.infer(graph.build(outputs));
  }

  List<Map<String, Tensor>> calls(int count, long... dims) {
    return Stream.generate(() -> Map.of("x", noise(1, dims))).limit(count).toList();
  }
}
