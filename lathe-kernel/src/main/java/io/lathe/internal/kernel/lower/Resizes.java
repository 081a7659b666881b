package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Lowers Resize. Which inputs each output takes is worked out in FP32 and in ONNX Runtime's order
 * of operations, since a rounding can choose another pixel. For images of a fixed size that happens
 * here, and else in the kernel.
 */
final class Resizes {
  /** How near to halfway between two pixels a position must be to count as a tie. */
  private static final float TIE = 1e-6f;

  /** One kernel reads at most so many inputs for each output, unless they lie along one axis. */
  private static final int MAX_READS = 16;

  private static final int MAX_TAPS = 129;
  private static final Expr HALF = Expr.real(0.5f);
  private static final String CROP = "tf_crop_and_resize";
  private static final Set<String> COORDINATE_MODES =
      Set.of(
          "asymmetric",
          "half_pixel",
          "half_pixel_symmetric",
          "pytorch_half_pixel",
          "tf_half_pixel_for_nn",
          "align_corners",
          CROP);
  private static final Set<String> ROUNDING_MODES =
      Set.of("floor", "ceil", "round_prefer_ceil", "round_prefer_floor");

  private final SizedGraph graph;
  private final Dims inShape;
  private final Dims outShape;
  private final Node node;
  private final String mode;
  private final boolean antialias;

  /** Before opset 11 there is one way to place pixels, and one to choose the nearest. */
  private final boolean legacy;

  private Resizes(SizedGraph graph, Node node) {
    this.graph = graph;
    this.node = node;
    this.inShape = graph.dims(node.input(0));
    this.outShape = graph.dims(node.output());
    this.mode = node.textAttribute("mode", "nearest");
    this.antialias = node.intAttribute("antialias", 0) != 0 && !mode.equals("nearest");
    this.legacy = graph.opset() < 11;
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return new Resizes(graph, node).refusal();
  }

  private Optional<String> refusal() {
    if (!List.of("nearest", "linear", "cubic").contains(mode)
        || !COORDINATE_MODES.contains(coordinateMode())
        || !ROUNDING_MODES.contains(roundingMode(0))) {
      return Optional.of("one of its modes is not implemented");
    }
    if (!mode.equals("nearest") && !graph.type(node.input(0)).isFloat()) {
      return Optional.of("it interpolates integers");
    }
    return graph
        .unlessConstant(node, scalesInput(), coordinateMode().equals(CROP) ? 1 : scalesInput())
        .or(
            () ->
                Support.when(
                    antialias
                        && !IntStream.range(0, inShape.rank())
                            .allMatch(
                                axis ->
                                    ConstantFolding.value(reach(axis))
                                        .filter(reach -> 2 * reach < MAX_TAPS)
                                        .isPresent()),
                    "its antialiasing filter is too wide, or depends on an open size"));
  }

  /** Refuses all but what {@link Resize} does with tables. */
  static Optional<String> tableRefusal(SizedGraph graph, Node node) {
    Resizes resize = new Resizes(graph, node);
    return resize
        .refusal()
        .or(
            () ->
                Support.when(
                    !resize.hasTables(), "it is no plain resizing of images of a fixed size"));
  }

  private boolean hasTables() {
    return inShape.rank() == 4
        && !mode.equals("cubic")
        && !antialias
        && !coordinateMode().equals(CROP)
        && outShape.with(0, Size.ONE).isFixed()
        && inShape.with(0, Size.ONE).isFixed()
        && !changes(0)
        && !changes(1);
  }

  static Operation lower(Site site) {
    Resizes resize = new Resizes(site.graph, site.node);
    return new Resize(
        Site.channelsLast(site.operand(0)),
        resize.table(2),
        resize.table(3),
        site.finish(Site::channelsLast),
        site.imageOutput());
  }

  /** Returns, for each output position and tap, an input position and its weight. */
  private View table(int axis) {
    int out = (int) outShape.dim(axis).value();
    int taps = mode.equals("linear") ? 2 : 1;
    float[] table = new float[out * taps * 2];
    int next = 0;
    for (int position = 0; position < out; position++) {
      for (Tap tap : taps(axis, Expr.of(position))) {
        table[next++] = number(tap.at());
        table[next++] = number(tap.weight());
      }
    }
    return View.constant(Tensor.of(Shape.of(out, taps, 2), table), ElementType.F32);
  }

  private static float number(Expr constant) {
    return ConstantFolding.value(constant).orElseThrow().floatValue();
  }

  static void decompose(PrimitiveSequence stages) {
    new Resizes(stages.graph, stages.node).resize(stages);
  }

  /** Resizes as many axes in one pass as few reads allow. */
  private void resize(PrimitiveSequence stages) {
    View input = stages.input(0);
    int[] order = Rearrangements.orderOf(input);
    int rank = inShape.rank();
    List<List<Tap>> taps = Tap.identity(rank);
    int reads = 1;
    Dims done = inShape;
    Expr outside = Expr.TRUE.not();
    for (int axis : IntStream.range(0, rank).filter(this::changes).toArray()) {
      List<Tap> own = taps(axis, Expr.at(axis));
      if (reads > 1 && reads * own.size() > MAX_READS) {
        input =
            stages.write(
                View.temporary(ElementType.F32, Layout.dense(done, order)), Tap.sum(input, taps));
        taps = Tap.identity(rank);
        reads = 1;
      }
      taps.set(axis, own);
      reads *= own.size();
      done = done.with(axis, outShape.dim(axis));
      if (coordinateMode().equals(CROP)) {
        Expr source = source(axis, Expr.at(axis));
        outside =
            outside
                .or(source.isBelow(Expr.of(0)))
                .or(Expr.of(inShape.dim(axis).minus(1)).toFloat().isBelow(source));
      }
    }
    stages.write(
        stages.output(0, order),
        outside
            .not()
            .choose(
                Tap.sum(input, taps), Expr.real(node.floatAttribute("extrapolation_value", 0))));
  }

  private boolean changes(int axis) {
    return !inShape.dim(axis).equals(outShape.dim(axis)) || !keeps(axis).equals(Expr.TRUE);
  }

  /** Whether an axis is left alone, as it is with a scale of 1, or if the shape stays the same. */
  private Expr keeps(int axis) {
    Expr same = Expr.TRUE;
    for (int each = 0; each < inShape.rank(); each++) {
      same = same.and(Expr.of(inShape.dim(each).minus(outShape.dim(each))).isEqual(Expr.of(0)));
    }
    return same.or(scale(axis).isEqual(Expr.of(1)));
  }

  private int scalesInput() {
    return legacy ? 1 : 2;
  }

  private String coordinateMode() {
    return legacy
        ? "asymmetric"
        : node.textAttribute("coordinate_transformation_mode", "half_pixel");
  }

  private String roundingMode(float scale) {
    String old = scale < 1 ? "ceil" : "floor";
    return legacy ? old : node.textAttribute("nearest_mode", "round_prefer_floor");
  }

  /** Returns the axes for which the node lists scales, sizes or a region. */
  private List<Integer> listedAxes() {
    int rank = inShape.rank();
    return node.intsAttribute("axes")
        .map(Arrays::stream)
        .orElseGet(() -> LongStream.range(0, rank))
        .mapToObj(axis -> Math.floorMod(axis, rank))
        .toList();
  }

  private float[] floats(int input) {
    return node.hasInput(input) ? graph.constantInput(node, input).toFloats() : new float[0];
  }

  private Expr scale(int axis) {
    int listed = listedAxes().indexOf(axis);
    float[] given = floats(scalesInput());
    Optional<Attribute.Reals> old = node.attribute("scales", Attribute.Reals.class);
    if (listed < 0 || given.length > 0 || old.isPresent()) {
      return Expr.real(
          listed < 0 ? 1 : old.map(all -> all.values().get(listed)).orElseGet(() -> given[listed]));
    }
    String policy = node.textAttribute("keep_aspect_ratio_policy", "stretch");
    if (policy.equals("stretch")) {
      return ratio(outShape.dim(axis), axis);
    }
    List<Size> sizes = graph.sizes(node.input(3));
    return IntStream.range(0, sizes.size())
        .mapToObj(i -> ratio(sizes.get(i), listedAxes().get(i)))
        .reduce((a, b) -> a.apply(policy.equals("not_larger") ? "min" : "max", b))
        .orElseThrow();
  }

  private Expr ratio(Size size, int axis) {
    Size in = inShape.dim(axis);
    return size.equals(in) ? Expr.real(1) : Expr.of(size).toFloat().over(Expr.of(in));
  }

  private List<Tap> taps(int axis, Expr position) {
    Size size = inShape.dim(axis);
    Expr source = source(axis, position);
    List<Tap> taps;
    if (antialias) {
      taps = filtered(axis, source);
    } else if (mode.equals("cubic")) {
      taps = Tap.cubic(source, slope());
    } else if (mode.equals("linear")) {
      return linear(axis, source);
    } else {
      taps = List.of(Tap.only(nearest(axis, source).toInt()));
    }
    boolean excludes = node.intAttribute("exclude_outside", 0) != 0 && taps.size() > 1;
    if (excludes) {
      taps =
          taps.stream()
              .map(tap -> tap.weighted(tap.at().isInside(size).choose(tap.weight(), Expr.of(0))))
              .toList();
    }
    if (excludes || antialias) {
      Expr total = taps.stream().map(Tap::weight).reduce(Expr::plus).orElseThrow();
      taps = taps.stream().map(tap -> tap.weighted(tap.weight().over(total))).toList();
    }
    return taps.stream().map(tap -> tap.continued("edge", size)).toList();
  }

  /**
   * Where nothing is resized, and at the far edge, both taps share one pixel. Neither then has a
   * weight of 0, which would turn an infinity into NaN.
   */
  private List<Tap> linear(int axis, Expr source) {
    Expr last = Expr.of(inShape.dim(axis).minus(1));
    List<Tap> taps = Tap.linear(source.clamp(Expr.of(0), last));
    Expr low = taps.getFirst().at();
    Expr shared = inShape.equals(outShape) ? Expr.TRUE : low.isEqual(last);
    return taps.stream()
        .map(
            tap ->
                new Tap(shared.choose(low, tap.at()), shared.choose(HALF, tap.weight()), Expr.TRUE))
        .toList();
  }

  private float slope() {
    return node.floatAttribute("cubic_coeff_a", -0.75f);
  }

  /** Returns how far an antialiasing filter reaches to each side. */
  private Expr reach(int axis) {
    return Expr.real(mode.equals("cubic") ? 2 : 1).over(scale(axis).apply("min", Expr.of(1)));
  }

  private List<Tap> filtered(int axis, Expr source) {
    Expr first = source.minus(reach(axis)).apply("floor").plus(1);
    List<Tap> taps = new ArrayList<>();
    for (int i = 0; i < 2 * number(reach(axis)); i++) {
      Expr distance =
          first.plus(i).minus(source).apply("abs").times(scale(axis).apply("min", Expr.of(1)));
      taps.add(
          new Tap(
              first.toInt().plus(i),
              mode.equals("cubic")
                  ? Tap.keys(distance, slope())
                  : Expr.real(1).minus(distance).apply("max", Expr.of(0)),
              Expr.TRUE));
    }
    return taps;
  }

  private Expr source(int axis, Expr coordinate) {
    Expr position = coordinate.toFloat();
    Expr scale = scale(axis);
    Expr in = Expr.of(inShape.dim(axis)).toFloat();
    Expr out = Expr.of(outShape.dim(axis)).toFloat();
    Expr single = out.isEqual(Expr.of(1));
    Expr middle = position.plus(HALF).over(scale);
    Expr source =
        switch (coordinateMode()) {
          case "asymmetric" -> position.over(scale);
          case "half_pixel" -> middle.minus(HALF);
          case "half_pixel_symmetric" ->
              in.times(HALF)
                  .times(Expr.real(1).minus(out.over(scale.times(in))))
                  .plus(middle)
                  .minus(HALF);
          case "pytorch_half_pixel" -> single.choose(Expr.real(0), middle.minus(HALF));
          case "tf_half_pixel_for_nn" -> middle;
          case "align_corners" ->
              single.choose(Expr.real(0), position.times(in.plus(-1)).over(out.plus(-1)));
          default -> {
            float[] region = floats(1);
            int listed = listedAxes().indexOf(axis);
            boolean given = listed >= 0 && region.length == 2 * listedAxes().size();
            Expr start = Expr.real(given ? region[listed] : 0);
            Expr end = Expr.real(given ? region[listed + region.length / 2] : 1);
            yield single.choose(
                start.plus(end).times(HALF).times(in.plus(-1)),
                start
                    .times(in.plus(-1))
                    .plus(position.times(end.minus(start)).times(in.plus(-1)).over(out.plus(-1))));
          }
        };
    return keeps(axis).choose(position, source);
  }

  private Expr nearest(int axis, Expr source) {
    Expr tie =
        Expr.real(TIE).isBelow(source.minus(source.apply("floor")).minus(HALF).apply("abs")).not();
    String rounding = roundingMode(legacy ? number(scale(axis)) : 1);
    Expr directed = source.apply(rounding.replace("round_prefer_", ""));
    return rounding.startsWith("round") ? tie.choose(directed, source.apply("round")) : directed;
  }
}
