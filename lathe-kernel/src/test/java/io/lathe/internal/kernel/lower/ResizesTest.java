package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The tables of a resize, from which every kernel and template takes its pixels, against the
 * oracle.
 */
class ResizesTest {
  private static final int RANDOM_SIZES = Integer.getInteger("lathe.sizes", 12);

  /** Lengths before and after. The first few have positions within a rounding of a tie. */
  private static final int[][] SIZES = {
    {20, 26}, {112, 64}, {20, 6}, {14, 49}, {6, 4}, {7, 7}, {1, 5}, {9, 1}, {8, 16}, {640, 417}
  };

  private static final float[] SCALES = {0.3f, 0.6f, 1, 1.04f, 1.3f, 1.5f, 2, 2.8f, 4f / 7};

  static Stream<String> modes() {
    return Stream.of(
            "half_pixel",
            "asymmetric",
            "pytorch_half_pixel",
            "align_corners",
            "tf_half_pixel_for_nn")
        .flatMap(
            placing ->
                Stream.of(
                        "linear",
                        "nearest nearest_mode=round_prefer_floor",
                        "nearest nearest_mode=round_prefer_ceil",
                        "nearest nearest_mode=floor",
                        "nearest nearest_mode=ceil")
                    .map(mode -> "mode=" + mode + " coordinate_transformation_mode=" + placing));
  }

  @ParameterizedTest
  @MethodSource("modes")
  void everyModeTakesTheOraclesPixels(String mode) {
    Net n = new Net(mode.hashCode(), 11);
    String roi = n.constant(Tensor.of(Shape.of(0), new float[0]));
    List<int[]> sizes = new ArrayList<>(List.of(SIZES));
    for (int i = 0; i < RANDOM_SIZES; i++) {
      sizes.add(new int[] {1 + n.random.nextInt(64), 1 + n.random.nextInt(96)});
    }
    List<String> outputs = new ArrayList<>();
    for (int[] rows : sizes) {
      int[] columns = sizes.get(n.random.nextInt(SIZES.length - 1));
      String x = image(n, rows[0], columns[0]);
      outputs.add(n.with("Resize", mode, x, roi, roi, n.longs(1, 1, rows[1], columns[1])));
    }
    for (float scale : SCALES) {
      outputs.add(n.with("Resize", mode, image(n, 20, 21), roi, scales(n, scale, scale)));
      outputs.add(n.with("Resize", mode, image(n, 13, 10), roi, scales(n, 1.05f, scale)));
    }
    assertAgrees(n.build(mode, outputs.toArray(String[]::new)));
  }

  @ParameterizedTest
  @CsvSource({
    "Upsample, 9, nearest",
    "Upsample, 9, linear",
    "Resize, 10, nearest",
    "Resize, 10, linear"
  })
  void soDoTheOperatorsBeforeOpset11(String operator, int opset, String mode) {
    Net n = new Net(opset, opset);
    List<String> outputs = new ArrayList<>();
    for (float scale : SCALES) {
      if (scale >= 1 || operator.equals("Resize")) {
        outputs.add(n.with(operator, "mode=" + mode, image(n, 20, 21), scales(n, scale, scale)));
      }
    }
    assertAgrees(n.build(mode, outputs.toArray(String[]::new)));
  }

  private static String scales(Net n, float down, float across) {
    return n.constant(Tensor.of(Shape.of(4), 1, 1, down, across));
  }

  /** The last pixel is infinite, which tells a tap with no weight from one that is not taken. */
  private static String image(Net n, int height, int width) {
    float[] pixels = n.noise(1, 0, height, width).toFloats();
    pixels[pixels.length - 1] = Float.POSITIVE_INFINITY;
    return n.input(Tensor.of(Shape.of(1, 1, height, width), pixels));
  }

  private static void assertAgrees(ModelCase test) {
    Map<String, Tensor> expected = test.expected();
    List<Step> steps = test.lower(Style.PLAIN).steps();
    assertThat(steps).hasSameSizeAs(expected.keySet());
    for (Step step : steps) {
      Resize resize = (Resize) step.operation();
      String output = step.nodes().getLast().output();
      Tensor input = test.inputs().get(step.nodes().getFirst().input(0));
      ModelCase.assertAgrees(
          test + " from " + input.shape(),
          Map.of(output, resized(input, resize)),
          Map.of(output, expected.get(output)),
          Style.PLAIN);
    }
  }

  private static Tensor resized(Tensor input, Resize resize) {
    float[] pixels = input.toFloats();
    float[] rows = ((Buffer.Weight) resize.rows().buffer()).source().toFloats();
    float[] columns = ((Buffer.Weight) resize.columns().buffer()).source().toFloats();
    int row = 2 * (int) resize.rows().shape().dim(1);
    int width = columns.length / row;
    float[] result = new float[rows.length / row * width];
    for (int i = 0; i < result.length; i++) {
      for (int r = i / width * row; r < (i / width + 1) * row; r += 2) {
        for (int c = i % width * row; c < (i % width + 1) * row; c += 2) {
          float pixel = pixels[((int) rows[r]) * (int) input.shape().dim(3) + (int) columns[c]];
          result[i] += rows[r + 1] * columns[c + 1] * pixel;
        }
      }
    }
    return Tensor.of(Shape.of(1, 1, result.length / width, width), result);
  }
}
