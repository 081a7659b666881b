package io.lathe.internal.cuda;

import io.lathe.error.LatheException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;

/** The small networks with some of their axes opened, and calls of sizes that they did not have. */
final class OpenCases {
  /** {@code first} has the sizes that the case had, and the oracle answers all {@code calls}. */
  record OpenCase(ModelCase first, List<ModelCase> calls) {
    Optional<OpenForms> lower(Style style) {
      return OpenForms.of(
          new Frontend(style, false),
          Model.of(first.model()),
          List.of(Schedule.shapes(first.inputs())),
          _ -> {});
    }

    @Override
    public String toString() {
      return first.name();
    }
  }

  private OpenCases() {}

  /** Opens the batch, with the height and width of images or the length of sequences. */
  private static boolean allAxes(Shape shape, int axis) {
    return axis == 0 || (shape.rank() == 4 ? axis > 1 : axis == 1);
  }

  /** Returns each case with as many open axes as its model allows, if it allows any. */
  static Stream<OpenCase> all() {
    return Stream.concat(
        Stream.of(attention(), wideLayers()),
        Cases.all().stream().flatMap(test -> of(test).stream()));
  }

  /** Attention over an open length, whose result is offset by each position and by that length. */
  static OpenCase attention() {
    long length = 21;
    Net n = new Net(1);
    String query = n.input(2, 2, length, 16);
    String keys = n.with("Transpose", "perm=0,1,3,2", n.input(2, 2, length, 16));
    String scores = n.op("Mul", n.op("MatMul", query, keys), n.scalar(0.25f));
    String weights = n.op("Softmax", n.op("Add", scores, n.input(2, 1, 1, length)));
    String mixed = n.op("MatMul", weights, n.input(2, 2, length, 16));
    String count = n.op("Gather", n.op("Shape", query), n.constant(Tensor.ofLongs(Shape.of(), 2)));
    String one = n.constant(Tensor.ofLongs(Shape.of(), 1));
    String positions = n.op("Range", n.constant(Tensor.ofLongs(Shape.of(), 0)), count, one);
    String column = n.op("Unsqueeze", positions, n.constant(Tensor.ofLongs(Shape.of(1), 1)));
    String share = n.op("Div", n.with("Cast", "to=1", column), n.with("Cast", "to=1", count));
    ModelCase test = n.build("open attention", n.op("Add", mixed, share));
    return opened(test, (shape, axis) -> axis == 0 || shape.dim(axis) == length).orElseThrow();
  }

  /** Layers with enough channels for the kernels that are made for large networks. */
  private static OpenCase wideLayers() {
    Net n = new Net(2);
    String x = n.with("MaxPool", "kernel_shape=1,1", n.input(2, 64, 14, 9));
    String wide = n.op("Relu", n.conv(n.op("Relu", n.conv(x, 96, 1)), 64, 3));
    String pooled = n.with("MaxPool", "kernel_shape=2,2 strides=2,2", wide);
    return opened(n.build("wide layers", pooled), OpenCases::allAxes).orElseThrow();
  }

  static Optional<OpenCase> of(ModelCase test) {
    return opened(test, OpenCases::allAxes)
        .filter(open -> open.lower(Style.FUSED).isPresent())
        .or(() -> opened(test, (_, axis) -> axis == 0));
  }

  private static Optional<OpenCase> opened(ModelCase test, BiPredicate<Shape, Integer> open) {
    Graph graph = test.model().graph();
    Map<String, TensorType> types = new HashMap<>();
    for (String output : graph.outputs()) {
      graph
          .type(output)
          .ifPresent(type -> types.put(output, new TensorType(type.dataType(), Optional.empty())));
    }
    test.inputs()
        .forEach(
            (name, tensor) -> {
              List<Dim> dims = new ArrayList<>();
              for (int axis = 0; axis < tensor.shape().rank(); axis++) {
                dims.add(
                    open.test(tensor.shape(), axis)
                        ? new Dim.Unknown()
                        : new Dim.Fixed(tensor.shape().dim(axis)));
              }
              types.put(name, TensorType.of(tensor.dataType(), dims));
            });
    ModelCase first =
        new ModelCase(test.name(), test.model().withGraph(graph.withTypes(types)), test.inputs());
    List<ModelCase> calls =
        Stream.<LongUnaryOperator>of(n -> n + 3, n -> 2 * n + 1, n -> 1)
            .map(size -> first.with(resized(test.inputs(), open, size)))
            .filter(OpenCases::isAnswered)
            .toList();
    return calls.size() < 2 ? Optional.empty() : Optional.of(new OpenCase(first, calls));
  }

  private static boolean isAnswered(ModelCase call) {
    try {
      return call.expected().values().stream().allMatch(output -> output.shape().size() > 0);
    } catch (LatheException refused) {
      return false;
    }
  }

  /** Repeats the values, so that masks and indices stay valid. */
  private static Map<String, Tensor> resized(
      Map<String, Tensor> inputs, BiPredicate<Shape, Integer> open, LongUnaryOperator size) {
    Map<String, Tensor> resized = new LinkedHashMap<>();
    inputs.forEach(
        (name, old) -> {
          long[] dims = old.shape().toArray();
          for (int axis = 0; axis < dims.length; axis++) {
            dims[axis] = open.test(old.shape(), axis) ? size.applyAsLong(dims[axis]) : dims[axis];
          }
          long count = old.shape().size();
          resized.put(
              name,
              count == 0
                  ? old
                  : old.dataType().isFloat()
                      ? Fill.reals(old.dataType(), Shape.of(dims), i -> old.getDouble(i % count))
                      : Fill.integers(old.dataType(), Shape.of(dims), i -> old.getLong(i % count)));
        });
    return resized;
  }
}
