package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Operation.Combine;
import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Lowers pools, reductions, softmax and norms. */
final class Reductions {
  /** A norm's kernel keeps a row in the registers of one block. */
  private static final int MAX_NORM_WIDTH = 32768;

  private Reductions() {}

  static Operation pooling(Site site, Combine combine) {
    return new Operation.Pooling(
        combine,
        site.node.intAttribute("count_include_pad", 0) != 0,
        site.input().mapViews(Site::channelsLast),
        Geometry.of(site, site.node.intsAttribute("kernel_shape").orElseThrow()),
        site.finish(Site::channelsLast),
        site.imageOutput());
  }

  static List<Integer> reducedAxes(StaticGraph graph, Node node) {
    int rank = graph.shape(node.input(0)).rank();
    if (node.op().startsWith("Global")) {
      return IntStream.range(2, rank).boxed().toList();
    }
    long[] axes = graph.integers(node, "axes", 1).orElse(new long[0]);
    if (axes.length == 0 && node.intAttribute("noop_with_empty_axes", 0) == 0) {
      return IntStream.range(0, rank).boxed().toList();
    }
    return Arrays.stream(axes)
        .mapToObj(axis -> Math.floorMod(axis, rank))
        .distinct()
        .sorted()
        .toList();
  }

  /**
   * Arranges the axes as kept ones, then reduced ones, then the kept axis that is contiguous in
   * memory. An axis of size 1 is appended to play that part when there is none.
   */
  static Operation reduction(Site site, Combine combine) {
    Shape inShape = site.inShape;
    int rank = inShape.rank();
    List<Integer> reduced = reducedAxes(site.graph, site.node);
    Formula input = site.input();
    Layout source = input.denseLayout(inShape);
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
        site.finish(arrange),
        arrange.apply(site.output(Layout.rowMajor(site.outShape))));
  }

  private static UnaryOperator<View> arrangement(Shape withUnitAxes, int[] order) {
    return view -> view.reshape(withUnitAxes).orElseThrow().permute(order);
  }

  static Operation softmax(Site site, boolean logarithm) {
    Shape shape = site.inShape;
    int rank = shape.rank();
    boolean oneAxis = site.graph.opset() >= 13;
    int axis = Math.floorMod(site.node.intAttribute("axis", oneAxis ? -1 : 1), rank);
    // Before opset 13 the operator runs over all axes from the named one on.
    if (!oneAxis && IntStream.range(axis + 1, rank).anyMatch(later -> shape.dim(later) != 1)) {
      throw site.unsupported("it runs over several axes");
    }
    UnaryOperator<View> arrange = view -> view.permute(Layout.axisLast(rank, axis));
    Formula input = site.input();
    return new Operation.Softmax(
        logarithm,
        input.mapViews(arrange),
        site.finish(arrange),
        arrange.apply(site.output(input.denseLayout(shape))));
  }

  static Operation norm(Site site, boolean centered) {
    if (site.inShape.dim(-1) > MAX_NORM_WIDTH) {
      throw site.unsupported("its rows are longer than " + MAX_NORM_WIDTH);
    }
    Node node = site.node;
    FormulaBuilder epilogue = site.epilogue;
    int own = epilogue.apply("mul", epilogue.result(), epilogue.value(node.input(1)));
    if (node.hasInput(2)) {
      own = epilogue.apply("add", own, epilogue.value(node.input(2)));
    }
    return new Operation.Norm(
        centered,
        node.floatAttribute("epsilon", 1e-5f),
        site.input(),
        site.finish(own, view -> view),
        site.output(Layout.rowMajor(site.outShape)));
  }
}
