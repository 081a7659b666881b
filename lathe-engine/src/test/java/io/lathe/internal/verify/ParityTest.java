package io.lathe.internal.verify;

import static io.lathe.plan.Precision.FP16;
import static io.lathe.plan.Precision.FP32;
import static io.lathe.plan.Precision.TF32;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.lathe.error.BadInputException;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParityTest {
  private static final float NAN = Float.NaN;
  private static final float INF = Float.POSITIVE_INFINITY;

  @Test
  void aFailureNeverShowsAnErrorOfZero() {
    Tensor right = Tensor.of(Shape.of(2), 1, 2);
    for (float wrong : new float[] {Float.NaN, Float.POSITIVE_INFINITY}) {
      Parity.Output output =
          Parity.compare(
              "y", right, Tensor.of(Shape.of(2), 1, wrong), Precision.FP32, Tolerance.DEFAULT);
      assertThat(List.of(output.relativeL2(), output.maxAbsError())).containsOnly(Double.MAX_VALUE);
    }
    Parity.Output exact = new Parity.Output("x", 0, 0, 0, null);
    Parity.Output older = new Parity.Output("y", 0, 0, 1, "has NaN at index 1");
    List<Report.Check> checks =
        List.of(new Report.Check("c", 1, false, older.failure(), List.of(exact, older)));
    assertThat(exact.shownL2()).hasValue(0.0);
    assertThat(Evidence.worstL2(checks)).isNull();
    assertThat(Evidence.worstError(checks)).isNull();
  }

  @Test
  void roundingOnMillionsOfElementsPassesAndOneWrongElementFails() {
    Random random = new Random(1);
    float[] want = new float[3_000_000];
    float[] got = new float[want.length];
    for (int i = 0; i < want.length; i++) {
      // Like activations: channels of unequal scale, and half of the values cut off at zero.
      double scale = i % 64 == 0 ? 6 : 1;
      double exact = scale * random.nextGaussian();
      want[i] = (float) Math.max(exact, 0);
      got[i] = (float) Math.max(exact + 4e-3 * scale * random.nextGaussian(), 0);
    }
    Parity.Result honest = compare(floats(want), floats(got), FP16);
    assertThat(honest.failure()).isEmpty();
    assertThat(honest.relativeL2()).isCloseTo(4e-3, withinPercentage(5));

    got[1_234_567] += 0.5f;
    Parity.Result wrong = compare(floats(want), floats(got), FP16);
    assertThat(wrong.relativeL2()).isLessThan(1e-2);
    assertThat(wrong.failure().orElseThrow()).contains("1 of 3000000", "index 1234567");
  }

  @ParameterizedTest
  @ValueSource(doubles = {1e-300, 1e-14, 1, 1e20, 1e300})
  void theVerdictDoesNotDependOnScale(double scale) {
    Tensor want = doubles(3 * scale, 4 * scale);
    assertThat(compare(want, doubles(3 * scale, 4.0004 * scale), FP32).passed()).isTrue();
    Parity.Result off = compare(want, doubles(3 * scale, 4.0006 * scale), FP32);
    assertThat(off.passed()).isFalse();
    assertThat(off.relativeL2()).isCloseTo(1.2e-4, withinPercentage(0.01));
    assertThat(compare(want, doubles(0, 0), FP16).passed()).isFalse();
  }

  @Test
  void theLimitFollowsThePrecision() {
    for (Precision narrow : List.of(FP16, TF32)) {
      assertThat(compare(floats(1), floats(1.009f), narrow).passed()).isTrue();
      assertThat(compare(floats(1), floats(1.011f), narrow).passed()).isFalse();
    }
  }

  @Test
  void nonFiniteValuesMustBeTheReferencesOwn() {
    assertThat(compare(floats(NAN, INF, 1), floats(NAN, INF, 1.00001f), FP32).passed()).isTrue();
    float[][] pairs = {{1, NAN}, {1, INF}, {NAN, 1}, {INF, 1}, {INF, -INF}, {INF, NAN}};
    for (float[] pair : pairs) {
      assertThat(compare(floats(pair[0], 1), floats(pair[1], 1), tolerance(1e9, 1e9)).passed())
          .isFalse();
    }
    assertThat(compare(floats(INF, 1), floats(INF, 2), FP16).passed()).isFalse();
  }

  @Test
  void onlyZerosMatchZeros() {
    assertThat(compare(floats(0, 0), floats(-0f, 0), FP32).passed()).isTrue();
    Parity.Result result = compare(floats(0, 0), floats(0, 1e-30f), FP16);
    assertThat(result.passed()).isFalse();
    assertThat(result.relativeL2()).isFinite();
  }

  @Test
  void allcloseIsNumPys() {
    assertThat(compare(floats(10), floats(11.4f), tolerance(0.1, 0.5)).passed()).isTrue();
    assertThat(compare(floats(10), floats(11.6f), tolerance(0.1, 0.5)).passed()).isFalse();
    Tolerance both = new Tolerance(OptionalDouble.of(0.1), tolerance(0.1, 0.5).allclose(), 0);
    assertThat(compare(floats(10), floats(11.4f), both).passed()).isFalse();
    assertThatThrownBy(() -> tolerance(Double.NaN, 0)).isInstanceOf(BadInputException.class);
  }

  @Test
  void integersMatchExactlyUnlessAShareMayDiffer() {
    long big = 1L << 60;
    Tensor want = Tensor.ofLongs(Shape.of(4), big, 2, 3, 4);
    Tensor one = Tensor.ofLongs(Shape.of(4), big + 1, 2, 3, 4);
    Tensor two = Tensor.ofLongs(Shape.of(4), big + 1, 0, 3, 4);
    Tolerance quarter = new Tolerance(OptionalDouble.empty(), Optional.empty(), 0.25);
    assertThat(compare(want, one, tolerance(1, 1)).passed()).isFalse();
    assertThat(compare(want, one, quarter).passed()).isTrue();
    assertThat(compare(want, two, quarter).passed()).isFalse();
  }

  @Test
  void stringsAndTypesMustMatch() {
    Tensor word = Tensor.ofStrings(Shape.of(1), List.of("a"));
    assertThat(compare(word, Tensor.ofStrings(Shape.of(1), List.of("a")), FP32).passed()).isTrue();
    assertThat(compare(word, Tensor.ofStrings(Shape.of(1), List.of("b")), FP32).passed()).isFalse();
    assertThat(compare(floats(1), doubles(1), FP32).failure())
        .hasValue("output 'y' is float64[1], not float32[1]");
  }

  private static Tolerance tolerance(double rtol, double atol) {
    return new Tolerance(
        OptionalDouble.empty(), Optional.of(new Tolerance.Allclose(rtol, atol)), 0);
  }

  private static Parity.Result compare(Tensor want, Tensor got, Precision precision) {
    return Parity.compare(Map.of("y", want), Map.of("y", got), precision);
  }

  private static Parity.Result compare(Tensor want, Tensor got, Tolerance tolerance) {
    return Parity.compare(Map.of("y", want), Map.of("y", got), FP32, tolerance);
  }

  private static Tensor floats(float... values) {
    return Tensor.of(Shape.of(values.length), values);
  }

  private static Tensor doubles(double... values) {
    Tensor tensor = Tensor.zeros(DataType.FLOAT64, Shape.of(values.length));
    for (int i = 0; i < values.length; i++) {
      tensor.data().setAtIndex(JAVA_DOUBLE, i, values[i]);
    }
    return tensor;
  }
}
