package io.lathe.internal.check;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.util.Json;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongToDoubleFunction;
import org.junit.jupiter.api.Test;

class ExpectationTest {
  private static final Shape LARGE = Shape.of(500, 200);
  private static final double[] VALUES = new Random(1).doubles(LARGE.size(), -1, 1).toArray();

  @Test
  void aLargeOutputTakesLittleRoomAndStillShowsOneWrongElement() {
    Expectation expected = of(floats(_ -> 0), Precision.FP32);
    assertThat(Json.write(expected)).hasSizeLessThan(3000);
    assertThat(failure(expected, floats(i -> i % 2 * 1e-6))).isNull();
    assertThat(failure(expected, floats(i -> i == 77_777 ? 0.1 : 0))).contains("relative L2 error");
    assertThat(failure(expected, floats(i -> i == 5 ? Double.NaN : 0))).contains("NaN or infinite");
    assertThat(failure(expected, floats(_ -> 0).reshape(Shape.of(200, 500)))).contains("[200,500]");
    assertThat(failure(expected, null)).isEqualTo("is missing");
  }

  @Test
  void theErrorOfASketchIsThatOfTheOutput() {
    // One column is off by 0.5, of values whose RMS is that of a uniform distribution.
    CheckVerdict.Output judged =
        of(floats(_ -> 0), Precision.FP16).judge("", floats(i -> i % 200 == 199 ? 0.5 : 0));
    assertThat(judged.error()).isCloseTo(0.5 * Math.sqrt(3.0 / 200), withinPercentage(15));
    assertThat(judged.failure()).isNotNull();
  }

  @Test
  void integersAreExactUnlessTiesAreToBeExpected() {
    Tensor right = Fill.integers(DataType.INT32, LARGE, i -> i % 7);
    Tensor tie = Fill.integers(DataType.INT32, LARGE, i -> i == 9 ? 0 : i % 7);
    Tensor wrong = Fill.integers(DataType.INT32, LARGE, i -> i % 5 == 0 ? 9 : i % 7);
    Expectation exact = of(right, Precision.FP32);
    assertThat(failure(exact, right)).isNull();
    assertThat(failure(exact, tie)).isNotNull();
    for (Expectation loose :
        List.of(of(right, Precision.FP16), exact.allowing(OutputSketch.of(tie)).orElseThrow())) {
      assertThat(failure(loose, tie)).isNull();
      assertThat(failure(loose, wrong)).isNotNull();
    }
  }

  @Test
  void anotherRightAnswerWidensTheLimitOnlySoFar() {
    Expectation expected = of(floats(_ -> 0), Precision.FP32);
    Expectation wider = expected.allowing(OutputSketch.of(floats(_ -> 0.01))).orElseThrow();
    assertThat(failure(wider, floats(_ -> -0.015))).isNull();
    assertThat(failure(wider, floats(_ -> 0.03))).isNotNull();
    assertThat(failure(wider.strict(), floats(_ -> 0.001))).isNotNull();
    assertThat(expected.allowing(OutputSketch.of(floats(_ -> 0.1))).orElseThrow().limit())
        .isEqualTo(0.25);
    assertThat(expected.allowing(OutputSketch.of(floats(_ -> 0.2)))).isEmpty();
  }

  /** Saved checks would fail right plans if the recipes or the sketches changed. */
  @Test
  void seededValuesAndTheirSketchesStayAsReleased() {
    Map<String, TensorType> types =
        Map.of(
            "image", TensorType.of(DataType.FLOAT32, Shape.of(1, 3, 10, 10)),
            "noise", TensorType.of(DataType.FLOAT16, Shape.of(5)),
            "ids", TensorType.of(DataType.INT64, Shape.of(2, 200)),
            "mask", TensorType.of(DataType.INT32, Shape.of(2, 8)),
            "positions", TensorType.of(DataType.INT64, Shape.of(2, 8)),
            "text", TensorType.of(DataType.STRING, Shape.of(3)));
    Map<String, InputRole> roles =
        Map.of(
            "ids",
            new InputRole.Index(1000),
            "mask",
            new InputRole.Mask(),
            "positions",
            new InputRole.Positions());
    assertThat(SeededCall.choices(types, roles, false))
        .extracting(
            call ->
                call.make().values().stream()
                    .map(OutputSketch::of)
                    .map(sketch -> sketch.values() + sketch.rest())
                    .toList()
                    .hashCode())
        .containsExactly(901967544, 1816243851, -2129467734);
  }

  private static Tensor floats(LongToDoubleFunction error) {
    return Fill.reals(DataType.FLOAT32, LARGE, i -> VALUES[(int) i] + error.applyAsDouble(i));
  }

  private static Expectation of(Tensor output, Precision precision) {
    return Expectation.of("y", output, precision, Tolerance.DEFAULT);
  }

  private static String failure(Expectation expected, Tensor actual) {
    return expected.judge("", actual).failure();
  }
}
