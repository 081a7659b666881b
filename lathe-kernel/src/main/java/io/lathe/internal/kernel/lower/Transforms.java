package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Lowers Fourier transforms, to a product in FP32 with a table of sines and cosines. */
final class Transforms {
  /** The table of a longer transform would take more than 128 MiB. */
  private static final int MAX_LENGTH = 4096;

  private Transforms() {}

  static Optional<String> refusal(SizedGraph graph, Node node) {
    Dims input = graph.dims(node.input(0));
    return (node.is("DFT")
            ? graph.unlessConstant(node, 1, 2)
            : graph.unlessConstant(node, 1, 3).or(() -> graph.unlessFixed(node, 2)))
        .or(
            () ->
                Support.when(
                    input.rank() < 3 || !(input.dim(-1).is(1) || input.dim(-1).is(2)),
                    "its last axis is not one of real and imaginary parts"))
        .or(
            () ->
                Support.when(
                    node.hasInput(2)
                        && node.is("STFT")
                        && !graph.dims(node.input(2)).equals(Dims.of(length(graph, node))),
                    "its window is not as long as its frames"))
        .or(
            () ->
                Support.when(
                    !length(graph, node).isFixed()
                        || length(graph, node).value() * input.dim(-1).value() > MAX_LENGTH,
                    "its length is open, or more than " + MAX_LENGTH + " numbers"))
        .or(() -> Decompositions.unlessCountable(graph.dims(node.output()).size(), 2));
  }

  private static Size length(SizedGraph graph, Node node) {
    int given = node.is("DFT") ? 1 : 3;
    if (node.hasInput(given)) {
      return graph.sizes(node.input(given)).getFirst();
    }
    return node.is("DFT")
        ? graph.dims(node.input(0)).dim(axis(graph, node))
        : graph.dims(node.input(2)).size();
  }

  private static int axis(SizedGraph graph, Node node) {
    long axis =
        node.hasInput(2)
            ? graph.constantInput(node, 2).getLong(0)
            : node.intAttribute("axis", graph.opset() < 20 ? 1 : -2);
    return Math.floorMod(axis, graph.dims(node.input(0)).rank());
  }

  static void shortTime(PrimitiveSequence stages) {
    View signal = stages.input(0);
    Size step = stages.graph.sizes(stages.node.input(1)).getFirst();
    Size parts = signal.dims().dim(2);
    Expr place = Expr.at(2).quotient(parts);
    Expr value =
        Expr.read(
            signal,
            List.of(Expr.at(0), Expr.at(1).times(step).plus(place), Expr.at(2).remainder(parts)));
    if (stages.node.hasInput(2)) {
      value = value.times(Expr.read(stages.input(2), List.of(place)));
    }
    stages.define(0, transform(stages, value, stages.outShape()));
  }

  /** A signal is cut to the length, or filled up with zeros. */
  static void discrete(PrimitiveSequence stages) {
    View given = stages.input(0);
    int rank = given.dims().rank();
    int[] order =
        IntStream.concat(
                Arrays.stream(Layout.axisLast(rank - 1, axis(stages.graph, stages.node))),
                IntStream.of(rank - 1))
            .toArray();
    View signal = given.permute(order);
    List<Expr> at = Expr.axes(0, rank - 2);
    Expr place = Expr.at(rank - 2).quotient(signal.dims().dim(-1));
    at.addAll(List.of(place, Expr.at(rank - 2).remainder(signal.dims().dim(-1))));
    View result =
        transform(
            stages,
            new Expr.Read(signal, at, place.isBelow(Expr.of(signal.dims().dim(-2)))),
            stages.outShape().permute(order));
    int[] back = new int[rank];
    IntStream.range(0, rank).forEach(axis -> back[order[axis]] = axis);
    stages.define(0, result.permute(back));
  }

  /**
   * The value's last axis has the parts of each number in turn, and the result's two of their own.
   */
  private static View transform(PrimitiveSequence stages, Expr value, Dims result) {
    int length = (int) length(stages.graph, stages.node).value();
    int parts = (int) stages.input(0).dims().dim(-1).value();
    int bins = (int) result.dim(-2).value();
    boolean inverse = stages.node.intAttribute("inverse", 0) != 0;
    double[] cosines = new double[length];
    double[] sines = new double[length];
    for (int turn = 0; turn < length; turn++) {
      double angle = 2 * Math.PI * turn / length;
      cosines[turn] = Math.cos(angle) / (inverse ? length : 1);
      sines[turn] = Math.sin(angle) / (inverse ? length : -1);
    }
    int width = length * parts;
    float[] table = new float[2 * bins * width];
    for (int bin = 0; bin < bins; bin++) {
      for (int column = 0; column < width; column++) {
        int turn = bin * (column / parts) % length;
        boolean real = column % parts == 0;
        table[2 * bin * width + column] = (float) (real ? cosines[turn] : -sines[turn]);
        table[(2 * bin + 1) * width + column] = (float) (real ? sines[turn] : cosines[turn]);
      }
    }
    View matrix = View.constant(Tensor.of(Shape.of(2L * bins, width), table), ElementType.F32);
    return stages
        .multiply(value, result.then(result.rank() - 2, Size.of(width)), matrix)
        .reshape(result)
        .orElseThrow();
  }
}
