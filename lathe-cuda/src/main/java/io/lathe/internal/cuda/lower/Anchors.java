package io.lathe.internal.cuda.lower;

import static io.lathe.internal.cuda.lower.StaticGraph.unsupported;

import io.lathe.internal.cuda.lower.Operation.Combine;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.Window;
import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Lowers one operator that reads many elements for each it writes, with what is fused to it. */
final class Anchors {
  static final Set<String> NAMES =
      Set.of(
          "AveragePool",
          "Conv",
          "Gemm",
          "GlobalAveragePool",
          "GlobalMaxPool",
          "LogSoftmax",
          "MatMul",
          "MaxPool",
          "ReduceMax",
          "ReduceMean",
          "ReduceMin",
          "ReduceSum",
          "Softmax");

  /** Up to this many input channels, a convolution stages its input through its prologue once. */
  private static final int FEW_CHANNELS = 4;

  private final StaticGraph graph;
  private final Values values;
  private final Style style;
  private final Fusion.Group group;
  private final Node node;
  private final Shape inShape;
  private final Shape outShape;
  private final FormulaBuilder epilogue;

  Anchors(StaticGraph graph, Values values, Style style, Fusion.Group group, Node node) {
    this.graph = graph;
    this.values = values;
    this.style = style;
    this.group = group;
    this.node = node;
    this.inShape = graph.shape(node.input(0));
    this.outShape = graph.shape(node.output());
    this.epilogue = new FormulaBuilder(graph, values, outShape);
  }

  /** Whether the node reads each input element about once, so that a prologue is not redone. */
  static boolean takesPrologue(StaticGraph graph, Node node) {
    if (!node.is("Conv")) {
      return !node.is("Gemm") && !node.is("MatMul");
    }
    Shape filter = graph.shape(node.input(1));
    boolean oneTap = filter.size() == filter.dim(0) * filter.dim(1);
    return node.intAttribute("group", 1) == 1 && (oneTap || filter.dim(1) <= FEW_CHANNELS);
  }

  Operation lower() {
    if (!graph.type(node.input(0)).isFloat()) {
      throw unsupported(node, "its input is not a float");
    }
    if (graph.usesLaterOutputs(node)) {
      throw unsupported(node, "its indices are used");
    }
    if (inShape.size() == 0 && outShape.size() != 0) {
      throw unsupported(node, "it makes values from an empty tensor");
    }
    Formula input = new FormulaBuilder(graph, values, inShape).build(group.prologue, node.input(0));
    return switch (node.op()) {
      case "Conv" -> convolution(input);
      case "Gemm", "MatMul" -> product(input);
      case "MaxPool" -> pooling(Combine.MAX, input);
      case "AveragePool" -> pooling(Combine.MEAN, input);
      case "GlobalAveragePool", "ReduceMean" -> reduction(Combine.MEAN, input);
      case "GlobalMaxPool", "ReduceMax" -> reduction(Combine.MAX, input);
      case "ReduceMin" -> reduction(Combine.MIN, input);
      case "ReduceSum" -> reduction(Combine.SUM, input);
      default -> softmax(input);
    };
  }

  /** Completes the epilogue, given the term for the anchor's own value. */
  private Formula finish(int own, UnaryOperator<View> arrange) {
    epilogue.define(node.output(), own);
    return epilogue.build(group.epilogue, group.last().output()).mapViews(arrange);
  }

  private View output(Layout preferred) {
    return values.allocate(group.last().output(), preferred);
  }

  private static View channelsLast(View view) {
    return view.permute(Layout.axisLast(view.shape().rank(), 1));
  }

  private static long[] spatial(Shape shape) {
    return Arrays.copyOfRange(shape.toArray(), 2, shape.rank());
  }

  private Geometry geometry(long[] kernel) {
    if (kernel.length > 2) {
      throw unsupported(node, "it has more than two spatial axes");
    }
    long[] input = spatial(inShape);
    return Geometry.of(inShape.dim(0), Window.of(node, input, kernel), input);
  }

  private Operation convolution(Formula input) {
    View weights = values.view(node.input(1));
    Geometry geometry = geometry(spatial(weights.shape()));
    Shape filterShape =
        Shape.of(
            weights.shape().dim(0),
            geometry.height().kernel(),
            geometry.width().kernel(),
            weights.shape().dim(1));
    int own = epilogue.result();
    if (node.hasInput(2)) {
      own = epilogue.apply("add", own, epilogue.perChannel(values.view(node.input(2))));
    }
    return new Operation.Convolution(
        input.mapViews(Anchors::channelsLast),
        Layout.rowMajor(inShape).permute(Layout.axisLast(inShape.rank(), 1)).shape(),
        channelsLast(weights).reshape(filterShape).orElseThrow(),
        node.intAttribute("group", 1),
        geometry,
        style.storage(),
        finish(own, Anchors::channelsLast),
        channelsLast(output(values.imageLayout(outShape))));
  }

  private Operation product(Formula left) {
    View right = values.view(node.input(1));
    if (right.shape().rank() != 2) {
      throw unsupported(node, "its second operand is not one matrix");
    }
    boolean transposeLeft = node.intAttribute("transA", 0) != 0;
    Formula input = transposeLeft ? left.mapViews(view -> view.permute(1, 0)) : left;
    Shape inputShape = transposeLeft ? Shape.of(inShape.dim(1), inShape.dim(0)) : inShape;
    View filter = node.intAttribute("transB", 0) != 0 ? right : right.permute(1, 0);
    int own = scaled(epilogue.result(), node.floatAttribute("alpha", 1));
    float beta = node.floatAttribute("beta", 1);
    if (node.hasInput(2) && beta != 0) {
      own = epilogue.apply("add", own, scaled(epilogue.value(node.input(2)), beta));
    }
    long depth = filter.shape().dim(1);
    return new Operation.Convolution(
        input,
        inputShape,
        filter.reshape(Shape.of(filter.shape().dim(0), 1, 1, depth)).orElseThrow(),
        1,
        Geometry.rows(inputShape.size() / Math.max(depth, 1)),
        style.storage(),
        finish(own, view -> view),
        output(Layout.rowMajor(outShape)));
  }

  private int scaled(int term, float factor) {
    return factor == 1 ? term : epilogue.apply("mul", term, epilogue.real(factor));
  }

  private Operation pooling(Combine combine, Formula input) {
    return new Operation.Pooling(
        combine,
        node.intAttribute("count_include_pad", 0) != 0,
        input.mapViews(Anchors::channelsLast),
        geometry(node.intsAttribute("kernel_shape").orElseThrow()),
        finish(epilogue.result(), Anchors::channelsLast),
        channelsLast(output(values.imageLayout(outShape))));
  }

  private List<Integer> reducedAxes() {
    int rank = inShape.rank();
    if (node.op().startsWith("Global")) {
      return IntStream.range(2, rank).boxed().toList();
    }
    long[] axes = graph.integers(node, "axes", 1).orElse(new long[0]);
    if (axes.length == 0 && node.intAttribute("noop_with_empty_axes", 0) == 0) {
      return IntStream.range(0, rank).boxed().toList();
    }
    return Arrays.stream(axes).mapToObj(axis -> Math.floorMod(axis, rank)).distinct().toList();
  }

  /**
   * Arranges the axes as kept ones, then reduced ones, then the kept axis that is contiguous in
   * memory. An axis of size 1 is appended to play that part when there is none.
   */
  private Operation reduction(Combine combine, Formula input) {
    int rank = inShape.rank();
    List<Integer> reduced = reducedAxes();
    Layout source = input.mainLoad().map(View::layout).orElseGet(() -> Layout.rowMajor(inShape));
    int last =
        IntStream.range(0, rank)
            .filter(axis -> !reduced.contains(axis) && source.stride(axis) == 1)
            .findFirst()
            .orElse(rank);
    int[] order =
        IntStream.concat(
                IntStream.concat(
                    IntStream.rangeClosed(0, rank).filter(a -> a != last && !reduced.contains(a)),
                    Arrays.stream(source.order()).filter(reduced::contains)),
                IntStream.of(last))
            .toArray();
    long[] wide = Arrays.copyOf(inShape.toArray(), rank + 1);
    wide[rank] = 1;
    long[] narrow = wide.clone();
    reduced.forEach(axis -> narrow[axis] = 1);
    UnaryOperator<View> arrange = arrangement(Shape.of(narrow), order);
    return new Operation.Reduction(
        combine,
        input.mapViews(arrangement(Shape.of(wide), order)),
        reduced.stream().mapToLong(inShape::dim).reduce(1, (a, b) -> a * b),
        finish(epilogue.result(), arrange),
        arrange.apply(output(Layout.rowMajor(outShape))));
  }

  private static UnaryOperator<View> arrangement(Shape withUnitAxes, int[] order) {
    return view -> view.reshape(withUnitAxes).orElseThrow().permute(order);
  }

  private Operation softmax(Formula input) {
    int rank = inShape.rank();
    boolean oneAxis = graph.opset() >= 13;
    int axis = Math.floorMod(node.intAttribute("axis", oneAxis ? -1 : 1), rank);
    // Before opset 13 the operator runs over all axes from the named one on.
    if (!oneAxis && IntStream.range(axis + 1, rank).anyMatch(later -> inShape.dim(later) != 1)) {
      throw unsupported(node, "it runs over several axes");
    }
    UnaryOperator<View> arrange = view -> view.permute(Layout.axisLast(rank, axis));
    Optional<int[]> order = input.mainLoad().map(view -> view.layout().order());
    return new Operation.Softmax(
        node.is("LogSoftmax"),
        input.mapViews(arrange),
        finish(epilogue.result(), arrange),
        arrange.apply(
            output(order.map(o -> Layout.dense(outShape, o)).orElse(Layout.rowMajor(outShape)))));
  }
}
