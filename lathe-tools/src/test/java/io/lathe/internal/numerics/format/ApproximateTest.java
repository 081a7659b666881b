package io.lathe.internal.numerics.format;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each bound is read from the manual. It must hold, and must not be twice what is needed. */
class ApproximateTest {
  private static void assertBound(String function, double worst) throws Exception {
    String row =
        Files.readAllLines(Path.of("../docs/precision.md")).stream()
            .filter(line -> line.startsWith("| " + function + " |"))
            .findFirst()
            .orElseThrow();
    double bound = Double.parseDouble(row.replaceFirst(".*\\| ([\\d.]+e-\\d) .*", "$1"));
    assertTrue(worst <= bound && worst > bound / 2, function + ": " + worst + " against " + bound);
  }

  /** Floats of both signs and every exponent, about 2,000 to each. */
  private static DoubleStream floats() {
    return IntStream.iterate(0, bits -> bits < 0x7f800000, bits -> bits + 4093)
        .mapToDouble(bits -> Float.intBitsToFloat(bits) * (bits % 2 == 0 ? 1 : -1));
  }

  private static double worst(DoubleStream xs, DoubleUnaryOperator error) {
    return xs.map(error).map(Math::abs).max().orElseThrow();
  }

  private static double sigmoid(double x) {
    return 1 / (1 + Math.exp(-x));
  }

  @Test
  void exp() throws Exception {
    DoubleStream range = floats().filter(x -> x >= -87.3 && x <= 88.72);
    assertBound("exp", worst(range, x -> Approximate.exp((float) x) / Math.exp(x) - 1));
    assertEquals(1, Approximate.exp(0));
    assertEquals(0, Approximate.exp(Float.NEGATIVE_INFINITY));
    assertEquals(Float.POSITIVE_INFINITY, Approximate.exp(89));
    assertEquals(Float.NaN, Approximate.exp(Float.NaN));
  }

  @Test
  void sigmoidAndSilu() throws Exception {
    assertBound("sigmoid", worst(floats(), x -> Approximate.sigmoid((float) x) - sigmoid(x)));
    assertBound("SiLU", worst(floats(), x -> Approximate.silu((float) x) - x * sigmoid(x)));
  }

  @Test
  void geluAgainstOnnxRuntime() throws Exception {
    float[] xs = new float[400_000];
    for (int i = 0; i < xs.length; i++) {
      xs[i] = (i - 200_000) * (i % 100 == 0 ? 1e3f : 5e-5f);
    }
    for (String form : new String[] {"none", "tanh"}) {
      GraphBuilder graph = new GraphBuilder(20);
      String x = graph.constant(Tensor.of(Shape.of(xs.length), xs));
      String y = graph.op("Gelu", Map.of("approximate", new Attribute.Text(form)), x);
      float[] exact = new OrtEvaluator().evaluate(graph.build(y)).get(y).toFloats();
      DoubleStream errors =
          IntStream.range(0, xs.length).mapToDouble(i -> Approximate.gelu(xs[i]) - exact[i]);
      assertBound(form.equals("tanh") ? "GELU, tanh form" : "GELU", worst(errors, e -> e));
    }
  }

  @Test
  void reciprocalSquareRoot() throws Exception {
    DoubleStream range = floats().filter(x -> x > 0);
    assertBound("1/√x", worst(range, x -> Approximate.rsqrt((float) x) * Math.sqrt(x) - 1));
    assertEquals(Float.POSITIVE_INFINITY, Approximate.rsqrt(0));
  }

  @Test
  void softmaxAlongAMiddleAxis() throws Exception {
    Random random = new Random(1);
    double worst = 0;
    for (int trial = 0; trial < 2000; trial++) {
      float[] xs = new float[2 * 7 * 3];
      for (int i = 0; i < xs.length; i++) {
        xs[i] = (float) random.nextGaussian(0, 1 + trial % 8);
      }
      float[] ys = xs.clone();
      Approximate.softmax(ys, Lanes.along(Shape.of(2, 7, 3), 1));
      for (int i = 0; i < xs.length; i++) {
        int first = i / 21 * 21 + i % 3;
        double sum = IntStream.range(0, 7).mapToDouble(k -> Math.exp(xs[first + 3 * k])).sum();
        worst = Math.max(worst, Math.abs(ys[i] * sum / Math.exp(xs[i]) - 1));
      }
    }
    assertBound("softmax", worst);
  }
}
