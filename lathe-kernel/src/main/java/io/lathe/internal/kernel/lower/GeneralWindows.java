package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Geometry.Axis;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Lowers the pools and convolutions that {@link Pooling} and {@link Convolution} do not do alone.
 */
final class GeneralWindows {
  private GeneralWindows() {}

  static Optional<String> poolRefusal(SizedGraph graph, Node node) {
    long taps = LongStream.of(kernel(graph, node)).reduce(1, Math::multiplyExact);
    return Geometry.windowRefusal(graph, node)
        .or(
            () ->
                Support.when(
                    graph.usesLaterOutputs(node) && !graph.type(node.input(0)).isFloat(),
                    "it asks where integers are largest"))
        .or(() -> Decompositions.unlessCountable(graph.dims(node.output()).size(), taps));
  }

  private static long[] kernel(SizedGraph graph, Node node) {
    return node.op().startsWith("Conv")
        ? Geometry.spatial(graph.shape(node.input(1)))
        : node.intsAttribute("kernel_shape").orElseThrow();
  }

  /** Folds over one more axis, which counts the window's taps. */
  static void pool(PrimitiveSequence stages) {
    Node node = stages.node;
    View input = stages.input(0);
    Dims out = stages.outShape();
    int rank = out.rank();
    List<Axis> axes = Geometry.axes(stages.graph, node, kernel(stages.graph, node));
    List<Expr> at = tap(axes, Expr.at(rank));
    Expr inside = Expr.TRUE;
    for (int axis = 2; axis < rank; axis++) {
      inside = inside.and(at.get(axis).isInside(input.dims().dim(axis)));
    }
    Expr value = new Expr.Read(input, at, inside);
    Combine combine = node.is("MaxPool") ? Combine.MAX : Combine.SUM;

    Expr term = inside.choose(value, Statistics.neutral(combine, value.type()));

    int[] order = Rearrangements.orderOf(input);
    int[] reading = IntStream.concat(IntStream.of(rank), Arrays.stream(order)).toArray();
    BiFunction<Fold.Answer, View, Expr> fold =
        (answer, result) -> {
          stages.fold(
              combine,
              answer,
              term,
              out.then(rank, window(axes).size()),
              reading,
              result.reshape(out.then(rank, Size.ONE)).orElseThrow());
          return Expr.read(result);
        };
    View output = stages.output(0, order);
    if (combine == Combine.SUM) {
      Expr sum =
          fold.apply(Fold.Answer.VALUE, View.temporary(ElementType.F32, Layout.dense(out, order)));
      stages.write(output, sum.over(count(node, axes)));
      return;
    }
    Expr _ = fold.apply(Fold.Answer.VALUE, output);
    if (stages.graph.usesLaterOutputs(node)) {
      View taps = View.temporary(ElementType.I32, Layout.dense(out, order));
      stages.write(
          stages.output(1),
          position(node, tap(axes, fold.apply(Fold.Answer.FIRST_POSITION, taps)), input.dims()));
    }
  }

  private static Dims window(List<Axis> axes) {
    return new Dims(axes.stream().map(axis -> Size.of(axis.kernel())).toList());
  }

  /** Returns the input's coordinates for a tap, by its number in the window. */
  private static List<Expr> tap(List<Axis> axes, Expr number) {
    List<Expr> taps = number.unflatten(window(axes));
    List<Expr> at = Expr.axes(0, 2);
    for (int i = 0; i < axes.size(); i++) {
      at.add(source(axes.get(i), Expr.at(2 + i), taps.get(i)));
    }
    return at;
  }

  static Expr source(Axis axis, Expr output, Expr tap) {
    return output
        .times(Size.of(axis.stride()))
        .plus(-axis.padBegin())
        .plus(tap.times(Size.of(axis.dilation())));
  }

  /** Returns how many taps a mean divides by. */
  private static Expr count(Node node, List<Axis> axes) {
    boolean padding = node.intAttribute("count_include_pad", 0) != 0;
    Expr count = Expr.of(1);
    for (int i = 0; i < axes.size(); i++) {
      Axis axis = axes.get(i);
      Expr start = source(axis, Expr.at(2 + i), Expr.of(0));
      Expr end = tapsBefore(axis.input().plus(padding ? axis.padEnd() : 0), start, axis);
      count = count.times(padding ? end : end.minus(tapsBefore(Size.ZERO, start, axis)));
    }
    return count.apply("max", Expr.of(1));
  }

  private static Expr tapsBefore(Size limit, Expr start, Axis axis) {
    return Expr.of(limit.plus(axis.dilation() - 1))
        .minus(start)
        .apply("max", Expr.of(0))
        .quotient(Size.of(axis.dilation()))
        .apply("min", Expr.of(axis.kernel()));
  }

  /** Returns the number that MaxPool gives an element of its input. */
  private static Expr position(Node node, List<Expr> at, Dims shape) {
    int rank = shape.rank();
    boolean columnMajor = node.intAttribute("storage_order", 0) != 0;
    int[] order =
        IntStream.range(0, rank)
            .map(axis -> columnMajor && axis >= 2 ? rank + 1 - axis : axis)
            .toArray();
    return Expr.flatten(Arrays.stream(order).mapToObj(at::get).toList(), shape.permute(order));
  }

  static Optional<String> convolutionRefusal(SizedGraph graph, Node node) {
    return Support.when(!graph.type(node.input(0)).isFloat(), "its input is not a float")
        .or(() -> graph.unlessFixed(node, 1))
        .or(() -> node.is("Conv") ? Geometry.windowRefusal(graph, node) : Optional.empty())
        .or(() -> Decompositions.unlessCountable(new Unfolding(graph, node).images().size(), 1));
  }

  /**
   * A convolution as one over two axes. The taps along any axes before those join the channels. A
   * transposed one is an ordinary one over its input with zeros put between and around the pixels.
   */
  private record Unfolding(Dims in, Dims out, List<Axis> axes, boolean transposed) {
    Unfolding(SizedGraph graph, Node node) {
      this(
          planar(graph.dims(node.input(0))),
          planar(graph.dims(node.output())),
          axesOf(graph, node),
          node.is("ConvTranspose"));
    }

    private static List<Axis> axesOf(SizedGraph graph, Node node) {
      List<Axis> own =
          node.is("Conv")
              ? Geometry.axes(graph, node, kernel(graph, node))
              : TransposedConvolutions.axes(graph, node);
      return own.size() > 1 ? own : List.of(Axis.UNIT, own.getFirst());
    }

    /** Returns the axes whose taps join the channels. */
    List<Axis> outer() {
      return axes.subList(0, axes.size() - 2);
    }

    /** Returns the window that is left along one of the last two axes. */
    Axis inner(int which) {
      Axis axis = axes.get(axes.size() - 2 + which);
      return transposed
          ? new Axis(
              axis.output().plus((axis.kernel() - 1) * axis.dilation()),
              axis.output(),
              axis.kernel(),
              1,
              axis.dilation(),
              0,
              0)
          : axis;
    }

    /** Returns the axes: item, outer outputs, row, column, channel, outer taps. */
    Dims images() {
      List<Size> sizes = new ArrayList<>(List.of(in.dim(0)));
      outer().forEach(axis -> sizes.add(axis.output()));
      sizes.addAll(
          List.of(inner(0).input(), inner(1).input(), in.dim(1).times(window(outer()).size())));
      return new Dims(sizes);
    }

    Expr read(View input) {
      int count = axes.size();
      Dims taps = window(outer());
      Expr channel = Expr.at(count + 1);
      List<Expr> tap = channel.remainder(taps.size()).unflatten(taps);
      List<Expr> at = new ArrayList<>(List.of(Expr.at(0), channel.quotient(taps.size())));
      Expr inside = Expr.TRUE;
      for (int i = 0; i < count; i++) {
        Axis axis = axes.get(i);
        Expr position = Expr.at(1 + i);
        if (transposed) {
          Size stride = Size.of(axis.stride());
          Expr reach = i < count - 2 ? tap.get(i) : Expr.of(axis.kernel() - 1);
          Expr spread = position.plus(axis.padBegin()).minus(reach.times(Size.of(axis.dilation())));
          inside =
              inside
                  .and(spread.isInside(axis.input().times(stride)))
                  .and(spread.remainder(stride).isEqual(Expr.of(0)));
          position = spread.quotient(stride);
        } else if (i < count - 2) {
          position = source(axis, position, tap.get(i));
          inside = inside.and(position.isInside(axis.input()));
        }
        at.add(position);
      }
      return new Expr.Read(input.reshape(in).orElseThrow(), at, inside);
    }
  }

  /** Gives an image of one spatial axis a second one, in front. */
  static Dims planar(Dims image) {
    return image.rank() == 3 ? image.then(2, Size.ONE, image.dim(2)) : image;
  }

  static void convolve(PrimitiveSequence stages) {
    Site site = stages.site();
    Unfolding unfolding = new Unfolding(stages.graph, stages.node);
    Dims images = unfolding.images();
    Size count = images.then(images.rank() - 3).size();
    View input = View.temporary(site.storage.inMemory(), images);
    stages.write(input, unfolding.read(stages.input(0)));

    Dims out = unfolding.out;
    Dims flat = Dims.of(count, out.dim(-2), out.dim(-1), out.dim(1));
    Dims inShape = Dims.of(count, images.dim(-3), images.dim(-2), images.dim(-1));
    View output =
        View.temporary(
            stages.storedType(),
            Layout.dense(site.outShape, Layout.axisLast(site.outShape.rank(), 1)));
    UnaryOperator<View> flatten = view -> view.reshape(flat).orElseThrow();
    stages.add(
        new Convolution(
            Formula.of(input.reshape(inShape).orElseThrow()),
            inShape,
            filter(stages, unfolding),
            stages.node.intAttribute("group", 1),
            new Geometry(count, unfolding.inner(0), unfolding.inner(1)),
            site.storage,
            Convolution.biasedEpilogue(site).mapViews(flatten),
            flatten.apply(Site.channelsLast(output))));
    stages.define(0, output);
  }

  /** Returns the filter as output channel, row, column, and input channel with its outer taps. */
  private static View filter(PrimitiveSequence stages, Unfolding unfolding) {
    View weights = stages.input(1).reshape(planar(stages.input(1).dims())).orElseThrow();
    Dims given = weights.dims();
    long groups = stages.node.intAttribute("group", 1);
    Size reads = unfolding.in.dim(1).floorDiv(groups);
    Dims taps = window(unfolding.outer());
    Dims shape =
        Dims.of(unfolding.out.dim(1), given.dim(-2), given.dim(-1), reads.times(taps.size()));
    Optional<View> own =
        weights.reshape(shape.permute(0, 3, 1, 2)).filter(_ -> !unfolding.transposed);
    if (own.isPresent()) {
      return Site.channelsLast(own.get());
    }
    Expr channel = Expr.at(3).quotient(taps.size());
    List<Expr> at =
        new ArrayList<>(
            unfolding.transposed
                ? List.of(
                    Expr.at(0).quotient(given.dim(1)).times(reads).plus(channel),
                    Expr.at(0).remainder(given.dim(1)))
                : List.of(Expr.at(0), channel));
    at.addAll(Expr.at(3).remainder(taps.size()).unflatten(taps));
    for (int axis = 1; axis <= 2; axis++) {
      at.add(
          unfolding.transposed
              ? Expr.of(shape.dim(axis).minus(1)).minus(Expr.at(axis))
              : Expr.at(axis));
    }
    return stages.write(View.temporary(ElementType.F32, shape), Expr.read(weights, at));
  }
}
