package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Lowers nearest and linear Resize of images. Which inputs each output takes is worked out here, in
 * FP32 and in ONNX Runtime's order of operations, since a rounding can choose another pixel.
 */
final class Resizes {
  /** How near to halfway between two pixels a position must be to count as a tie. */
  private static final float TIE = 1e-6f;

  private static final Set<String> COORDINATE_MODES =
      Set.of(
          "asymmetric",
          "half_pixel",
          "pytorch_half_pixel",
          "tf_half_pixel_for_nn",
          "align_corners");
  private static final Set<String> ROUNDING_MODES =
      Set.of("floor", "ceil", "round_prefer_ceil", "round_prefer_floor");

  private final StaticGraph graph;
  private final Dims inShape;
  private final Dims outShape;
  private final Node node;
  private final boolean linear;

  /** Before opset 11 there is one way to place pixels, and one to choose the nearest. */
  private final boolean legacy;

  private Resizes(StaticGraph graph, Node node) {
    this.graph = graph;
    this.node = node;
    this.inShape = graph.dims(node.input(0));
    this.outShape = graph.dims(node.output());
    this.linear = node.textAttribute("mode", "nearest").equals("linear");
    this.legacy = graph.opset() < 11;
  }

  static Optional<String> refusal(StaticGraph graph, Node node) {
    return new Resizes(graph, node).refusal();
  }

  static Operation lower(Site site) {
    return new Resizes(site.graph, site.node).resize(site);
  }

  private Optional<String> refusal() {
    if (inShape.rank() != 4
        || (!linear && !node.textAttribute("mode", "nearest").equals("nearest"))
        || node.intAttribute("antialias", 0) != 0
        || !node.textAttribute("keep_aspect_ratio_policy", "stretch").equals("stretch")) {
      return Optional.of(
          "only nearest and linear resizing of images, without antialiasing, is implemented");
    }
    if (!outShape.with(0, Size.ONE).isFixed()
        || !inShape.with(0, Size.ONE).isFixed()
        || (!inShape.isFixed() && !inShape.dim(0).equals(outShape.dim(0)))) {
      return Optional.of("the size of its images is open");
    }
    return graph
        .unlessConstant(node, scalesInput())
        .or(
            () ->
                Support.when(
                    scales()[0] != 1 || scales()[1] != 1, "it resizes the batch or the channels"))
        .or(
            () ->
                Support.when(
                    !COORDINATE_MODES.contains(coordinateMode()),
                    "its coordinate mode is not implemented"))
        .or(
            () ->
                Support.when(
                    !linear && !ROUNDING_MODES.contains(roundingMode(1)),
                    "its rounding mode is not implemented"));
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

  private Operation resize(Site site) {
    float[] scales = scales();
    if (inShape.equals(outShape)) {
      Arrays.fill(scales, 1);
    }
    return new Resize(
        Site.channelsLast(site.operand(0)),
        table(2, scales[2]),
        table(3, scales[3]),
        site.finish(Site::channelsLast),
        site.imageOutput());
  }

  private float[] scales() {
    float[] scales = new float[4];
    for (int axis = 0; axis < scales.length; axis++) {
      scales[axis] =
          outShape.dim(axis).equals(inShape.dim(axis)) && !inShape.dim(axis).isFixed()
              ? 1
              : (float) outShape.dim(axis).value() / (float) inShape.dim(axis).value();
    }
    int input = scalesInput();
    float[] given =
        node.hasInput(input) ? graph.constantInput(node, input).toFloats() : new float[0];
    long[] axes = node.intsAttribute("axes").orElseGet(() -> LongStream.range(0, 4).toArray());
    for (int i = 0; i < given.length; i++) {
      scales[Math.floorMod(axes[i], 4)] = given[i];
    }
    node.attribute("scales", Attribute.Reals.class)
        .ifPresent(
            old ->
                LongStream.range(0, 4).forEach(a -> scales[(int) a] = old.values().get((int) a)));
    return scales;
  }

  /** Returns, for each output position and tap, an input position and its weight. */
  private View table(int axis, float scale) {
    long in = inShape.dim(axis).value();
    int out = (int) outShape.dim(axis).value();
    int width = linear ? 4 : 2;
    float[] table = new float[out * width];
    for (int position = 0; position < out; position++) {
      float source = source(position, scale, in, out);
      float[] row;
      if (linear) {
        float inside = Math.clamp(scale == 1 ? position : source, 0, (float) (in - 1));
        float low = (float) Math.floor(inside);
        // Where nothing is resized, and at the far edge, both taps share one pixel. Neither then
        // has
        // a weight of 0, which would turn an infinity into NaN.
        row =
            low == (float) (in - 1) || inShape.equals(outShape)
                ? new float[] {low, 0.5f, low, 0.5f}
                : new float[] {low, 1 - (inside - low), low + 1, inside - low};
      } else {
        row =
            new float[] {
              (float) Math.clamp(scale == 1 ? position : nearest(source, scale), 0, in - 1), 1
            };
      }
      System.arraycopy(row, 0, table, position * width, width);
    }
    return View.constant(Tensor.of(Shape.of(out, width / 2, 2), table), ElementType.F32);
  }

  private float source(float position, float scale, long inSize, float out) {
    float in = (float) inSize;
    float centred = (position + 0.5f) / scale - 0.5f;
    return switch (coordinateMode()) {
      case "asymmetric" -> position / scale;
      case "half_pixel" -> centred;
      case "pytorch_half_pixel" -> out > 1 ? centred : 0;
      case "tf_half_pixel_for_nn" -> (position + 0.5f) / scale;
      case "align_corners" -> out == 1 ? 0 : position * (in - 1) / (out - 1);
      default -> throw new IllegalStateException(coordinateMode());
    };
  }

  private long nearest(float source, float scale) {
    boolean tie = Math.abs(source - (float) Math.floor(source) - 0.5f) <= TIE;
    return (long)
        switch (roundingMode(scale)) {
          case "floor" -> Math.floor(source);
          case "ceil" -> Math.ceil(source);
          case "round_prefer_ceil" -> tie ? Math.ceil(source) : Math.rint(source);
          case "round_prefer_floor" -> tie ? Math.floor(source) : Math.rint(source);
          default -> throw new IllegalStateException(roundingMode(scale));
        };
  }
}
