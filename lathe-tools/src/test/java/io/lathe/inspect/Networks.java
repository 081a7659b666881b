package io.lathe.inspect;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** Small models with the shapes of large ones, named as TorchScript's exporter names nodes. */
final class Networks {
  final GraphBuilder graph = new GraphBuilder(17);
  private final Random random = new Random(1);

  String image() {
    List<Dim> dims =
        List.of(new Dim.Symbol("batch"), new Dim.Fixed(8), new Dim.Fixed(4), new Dim.Fixed(4));
    return graph.input("image", TensorType.of(DataType.FLOAT32, dims));
  }

  String weight(long... dims) {
    float[] values = new float[(int) Shape.of(dims).size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = random.nextFloat(0.1f, 0.2f);
    }
    return graph.constant(Tensor.of(Shape.of(dims), values));
  }

  String node(String name, String op, Map<String, Attribute> attributes, String... inputs) {
    return graph.add(new Node(name, "", op, List.of(inputs), List.of(name + ":0"), attributes));
  }

  String node(String name, String op, String... inputs) {
    return node(name, op, Map.of(), inputs);
  }

  /** Adds a 1x1 convolution to 8 channels, a batch normalization and a ReLU. */
  String layer(String module, String x, int channels) {
    Map<String, Attribute> window = Map.of("kernel_shape", Attribute.ints(1, 1));
    String conv = node(module + "/conv/Conv", "Conv", window, x, weight(8, channels, 1, 1));
    String norm =
        node(
            module + "/norm/Norm",
            "BatchNormalization",
            conv,
            weight(8),
            weight(8),
            weight(8),
            weight(8));
    return node(module + "/Relu", "Relu", norm);
  }

  /** An output of an operator that Lathe does not know is declared as float32. */
  Model model(String output) {
    OnnxModel model = ShapeInference.infer(graph.build(output));
    Map<String, TensorType> types = new HashMap<>(model.graph().types());
    types.putIfAbsent(output, new TensorType(DataType.FLOAT32, Optional.empty()));
    return Model.of(model.withGraph(model.graph().withTypes(types)));
  }

  /** Returns blocks in which each layer reads all before it, as DenseNet's do. */
  static Model dense(int blocks, int layers) {
    Networks net = new Networks();
    String x = net.image();
    for (int block = 0; block < blocks; block++) {
      List<String> features = new ArrayList<>(List.of(x));
      for (int layer = 0; layer < layers; layer++) {
        String module = "/block" + block + "/layer" + layer;
        String all =
            layer == 0
                ? x
                : net.node(
                    module + "/Concat",
                    "Concat",
                    Map.of("axis", new Attribute.Int(1)),
                    features.toArray(String[]::new));
        features.add(net.layer(module, all, 8 * features.size()));
      }
      x = features.getLast();
    }
    return net.model(x);
  }
}
