package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * Lowers nearest and linear Resize of images. Which inputs each output takes is worked out here, in
 * FP32 and in ONNX Runtime's order of operations, since a rounding can choose another pixel.
 */
final class Resizes {
  /** How near to halfway between two pixels a position must be to count as a tie. */
  private static final float TIE = 1e-6f;

  private final Site site;
  private final Node node;
  private final boolean linear;

  /** Before opset 11 there is one way to place pixels, and one to choose the nearest. */
  private final boolean legacy;

  private Resizes(Site site) {
    this.site = site;
    this.node = site.node;
    this.linear = node.textAttribute("mode", "nearest").equals("linear");
    this.legacy = site.graph.opset() < 11;
  }

  static Operation lower(Site site) {
    return new Resizes(site).lower();
  }

  private Operation lower() {
    if (site.inShape.rank() != 4
        || (!linear && !node.textAttribute("mode", "nearest").equals("nearest"))
        || node.intAttribute("antialias", 0) != 0
        || !node.textAttribute("keep_aspect_ratio_policy", "stretch").equals("stretch")) {
      throw site.unsupported(
          "only nearest and linear resizing of images, without antialiasing, is implemented");
    }
    float[] scales = scales();
    if (scales[0] != 1 || scales[1] != 1) {
      throw site.unsupported("it resizes the batch or the channels");
    }
    if (site.inShape.equals(site.outShape)) {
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
      scales[axis] = (float) site.outShape.dim(axis) / (float) site.inShape.dim(axis);
    }
    int input = legacy ? 1 : 2;
    float[] given =
        node.hasInput(input) ? site.graph.constantInput(node, input).toFloats() : new float[0];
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
    long in = site.inShape.dim(axis);
    int out = (int) site.outShape.dim(axis);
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
            low == (float) (in - 1) || site.inShape.equals(site.outShape)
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
    String mode =
        legacy ? "asymmetric" : node.textAttribute("coordinate_transformation_mode", "half_pixel");
    float centred = (position + 0.5f) / scale - 0.5f;
    return switch (mode) {
      case "asymmetric" -> position / scale;
      case "half_pixel" -> centred;
      case "pytorch_half_pixel" -> out > 1 ? centred : 0;
      case "tf_half_pixel_for_nn" -> (position + 0.5f) / scale;
      case "align_corners" -> out == 1 ? 0 : position * (in - 1) / (out - 1);
      default -> throw site.unsupported("its coordinate mode is not implemented");
    };
  }

  private long nearest(float source, float scale) {
    String rounding = scale < 1 ? "ceil" : "floor";
    boolean tie = Math.abs(source - (float) Math.floor(source) - 0.5f) <= TIE;
    return (long)
        switch (legacy ? rounding : node.textAttribute("nearest_mode", "round_prefer_floor")) {
          case "floor" -> Math.floor(source);
          case "ceil" -> Math.ceil(source);
          case "round_prefer_ceil" -> tie ? Math.ceil(source) : Math.rint(source);
          case "round_prefer_floor" -> tie ? Math.floor(source) : Math.rint(source);
          default -> throw site.unsupported("its rounding mode is not implemented");
        };
  }
}
