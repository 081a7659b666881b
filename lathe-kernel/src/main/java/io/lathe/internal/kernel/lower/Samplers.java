package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Lowers the operators that interpolate an image at places which a call gives. */
final class Samplers {
  private static final Map<String, String> GRID_MODES =
      Map.of(
          "nearest",
          "nearest",
          "linear",
          "linear",
          "bilinear",
          "linear",
          "cubic",
          "cubic",
          "bicubic",
          "cubic");

  /** A place further away is as good as this one, which still fits an int with its neighbours. */
  private static final float FAR = 1e9f;

  private Samplers() {}

  static Optional<String> gridRefusal(SizedGraph graph, Node node) {
    String mode = GRID_MODES.get(node.textAttribute("mode", "linear"));
    int axes = graph.dims(node.input(0)).rank() - 2;
    return Support.when(!graph.type(node.input(0)).isFloat(), "its input is not a float")
        .or(
            () ->
                Support.when(
                    mode == null
                        || axes < 2
                        || axes > (mode.equals("cubic") ? 2 : 3)
                        || !graph.dims(node.input(1)).dim(-1).is(axes)
                        || graph.dims(node.output()).rank() != axes + 2
                        || !List.of("zeros", "border", "reflection")
                            .contains(node.textAttribute("padding_mode", "zeros")),
                    "its mode is not implemented for its axes"));
  }

  static void gridSample(PrimitiveSequence stages) {
    Node node = stages.node;
    View input = stages.input(0);
    int rank = input.dims().rank();
    boolean corners = node.intAttribute("align_corners", 0) != 0;
    String padding = node.textAttribute("padding_mode", "zeros");
    List<List<Tap>> taps = Tap.identity(rank);
    for (int axis = 2; axis < rank; axis++) {
      Size size = input.dims().dim(axis);
      List<Expr> at = Expr.axes(1, rank);
      at.set(0, Expr.at(0));
      at.add(Expr.of(rank - 1 - axis));
      Expr shifted = Expr.read(stages.input(1), at).plus(1);
      Expr place =
          (corners
                  ? shifted.times(Expr.real(0.5f)).times(size.minus(1))
                  : shifted.times(size).plus(-1).times(Expr.real(0.5f)))
              .clamp(Expr.real(-FAR), Expr.real(FAR));
      List<Tap> around =
          switch (Objects.requireNonNull(GRID_MODES.get(node.textAttribute("mode", "linear")))) {
            case "nearest" -> List.of(Tap.only(place.apply("round").toInt()));
            case "linear" -> Tap.linear(place);
            default -> Tap.cubic(place, -0.75f);
          };
      String beyond = padding.equals("border") ? "edge" : corners ? "reflect" : "mirror";
      taps.set(
          axis,
          around.stream()
              .map(
                  tap ->
                      padding.equals("zeros")
                          ? tap.onlyIf(tap.at().isInside(size))
                          : tap.continued(beyond, size))
              .toList());
    }
    stages.write(stages.output(0, Rearrangements.orderOf(input)), Tap.sum(input, taps));
  }

  static Optional<String> roiRefusal(SizedGraph graph, Node node) {
    long ratio = node.intAttribute("sampling_ratio", 0);
    return Support.when(ratio <= 0, "its number of samples depends on the values of its boxes")
        .or(
            () ->
                Support.when(
                    !node.textAttribute("mode", "avg").equals("avg"),
                    "only its mode avg is implemented"))
        .or(
            () ->
                Support.when(
                    graph.dims(node.input(0)).rank() != 4
                        || !graph
                            .dims(node.input(1))
                            .equals(graph.dims(node.input(2)).then(1, Size.of(4))),
                    "the shapes of its operands are not known to fit each other"))
        .or(() -> Decompositions.unlessCountable(graph.dims(node.output()).size(), ratio * ratio));
  }

  /** Folds over two more axes, which count the samples of a bin. */
  static void roiAlign(PrimitiveSequence stages) {
    Node node = stages.node;
    View input = stages.input(0);
    Dims out = stages.outShape();
    Size ratio = Size.of(node.intAttribute("sampling_ratio", 0));
    boolean centred =
        node.textAttribute(
                "coordinate_transformation_mode",
                stages.graph.opset() < 16 ? "output_half_pixel" : "half_pixel")
            .equals("half_pixel");
    IntFunction<Expr> corner =
        i ->
            Expr.read(stages.input(1), List.of(Expr.at(0), Expr.of(i)))
                .times(Expr.real(node.floatAttribute("spatial_scale", 1)))
                .minus(Expr.real(centred ? 0.5f : 0));
    List<List<Tap>> taps = Tap.identity(4);
    Expr item = Expr.read(stages.input(2), List.of(Expr.at(0)));
    taps.set(0, List.of(Tap.only(Rearrangements.length(item, input.dims().dim(0).minus(1), node))));
    for (int axis = 2; axis < 4; axis++) {
      Size size = input.dims().dim(axis);
      Expr start = corner.apply(3 - axis);
      Expr extent = corner.apply(5 - axis).minus(start);
      Expr bin = (centred ? extent : extent.apply("max", Expr.of(1))).over(Expr.of(out.dim(axis)));
      Expr place =
          start
              .plus(bin.times(Expr.at(axis)))
              .plus(
                  Expr.at(axis + 2)
                      .toFloat()
                      .plus(Expr.real(0.5f))
                      .times(bin)
                      .over(Expr.of(ratio)));
      Expr near = place.isBelow(Expr.of(-1)).or(place.test("greater", Expr.of(size))).not();
      taps.set(
          axis,
          Tap.linear(place.clamp(Expr.of(0), Expr.of(size.minus(1)))).stream()
              .map(tap -> tap.continued("edge", size).onlyIf(near))
              .toList());
    }
    int[] order = Rearrangements.orderOf(input);
    stages.fold(
        Combine.SUM,
        Fold.Answer.VALUE,
        Tap.sum(input, taps).over(Expr.of(ratio.times(ratio))),
        out.then(4, ratio, ratio),
        IntStream.concat(IntStream.of(4, 5), Arrays.stream(order)).toArray(),
        stages.output(0, order).reshape(out.then(4, Size.ONE, Size.ONE)).orElseThrow());
  }
}
