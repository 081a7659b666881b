package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.OptionalLong;

/**
 * Max or average pooling.
 *
 * @param countPadding whether a mean divides by padded positions too
 */
public record Pooling(
    Combine combine,
    boolean countPadding,
    Formula input,
    Geometry geometry,
    Formula epilogue,
    View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "pooling",
          "input",
          OperatorPattern.WINDOW + " C COUNT_PADDING " + OperatorPattern.COMBINE,
          true,
          """
          about Max or average pooling.
          let END_H = IN_H + PAD_END_H
          let END_W = IN_W + PAD_END_W
          loops n<N y<OUT_H x<OUT_W c<C
          reads input[N][IN_H][IN_W][C]

          float result = 0, count = 0;
          if (COMBINE == MAX) result = -INFINITY;
          for (int r = 0; r < KERNEL_H; r++) {
            for (int s = 0; s < KERNEL_W; s++) {
              const int h = y * STRIDE_H + r * DILATION_H - PAD_H;
              const int w = x * STRIDE_W + s * DILATION_W - PAD_W;
              if (COUNT_PADDING) count += h < END_H && w < END_W;
              if (h < 0 || h >= IN_H || w < 0 || w >= IN_W) continue;
              if (COMBINE == MEAN && !COUNT_PADDING) count++;
              if (COMBINE == MAX) result = op::max(result, input[n][h][w][c]);
              if (COMBINE != MAX) result += input[n][h][w][c];
            }
          }
          if (COMBINE == MEAN) result /= op::max(count, 1.0f);
          return result;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(input, epilogue);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Pooling")
        .with("combine", combine)
        .with("countPadding", countPadding)
        .with("input", input)
        .with("geometry", geometry)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Size channels = output.dims().dim(-1);
    Dims images =
        Dims.of(geometry.images(), geometry.height().input(), geometry.width().input(), channels);
    return new Match.Builder(PATTERN, output, target)
        .window(geometry)
        .fact("C", channels)
        .flag("COUNT_PADDING", countPadding)
        .combine(combine)
        .operand("input", input, images)
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * geometry.taps());
  }

  @Override
  public String outline() {
    return "-> " + Outline.sizes(output.shape()) + Outline.window(geometry);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Pooling(
        combine,
        countPadding,
        to.formula(input),
        to.geometry(geometry),
        to.formula(epilogue),
        to.output(output, 1));
  }

  static Operation lower(Site site, Combine combine) {
    return new Pooling(
        combine,
        site.node.intAttribute("count_include_pad", 0) != 0,
        site.input().mapViews(Site::channelsLast),
        Geometry.of(site, site.node.intsAttribute("kernel_shape").orElseThrow()),
        site.finish(Site::channelsLast),
        site.imageOutput());
  }
}
