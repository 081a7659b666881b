package io.lathe.internal.kernel.cpu;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;

class SampleTest {
  private static final int SIZE = 1000;

  private static Tensor tensor(IntToDoubleFunction values) {
    Tensor tensor = Tensor.zeros(DataType.FLOAT32, Shape.of(SIZE));
    for (int i = 0; i < SIZE; i++) {
      tensor.data().setAtIndex(JAVA_FLOAT, i, (float) values.applyAsDouble(i));
    }
    return tensor;
  }

  private static Optional<String> fault(IntToDoubleFunction want, IntToDoubleFunction error) {
    return new Sample(Map.of(), tensor(want), "the reference")
        .fault(tensor(i -> want.applyAsDouble(i) + error.applyAsDouble(i)));
  }

  @Test
  void hugeValuesExcuseNoErrorInTheRest() {
    IntToDoubleFunction diverging = i -> i % 5 < 3 ? 0.5 : -Math.pow(10, i % 30);

    assertThat(fault(diverging, i -> i % 16 == 1 ? 1 : 0).orElseThrow())
        .isEqualTo("element [1] of its output is 1.5, where the reference gives 0.5");
    assertThat(fault(diverging, i -> 1e-6 * diverging.applyAsDouble(i))).isEmpty();
  }

  @Test
  void roundingNearZeroIsJudgedByTheOtherValues() {
    assertThat(fault(i -> i % 4 == 0 ? 5000 : 0, _ -> 0.01)).as("a Relu of long sums").isEmpty();
    assertThat(fault(i -> i % 4 == 0 ? 1 : 1e-20, _ -> 1e-7)).as("a saturated sigmoid").isEmpty();
  }

  @Test
  void smallOutputsAreCheckedAsCloselyAsOthers() {
    assertThat(fault(_ -> 1e-9, i -> i == 7 ? 1e-11 : 0)).isPresent();
    assertThat(fault(_ -> 0, i -> i == 7 ? 1e-11 : 0)).isPresent();
  }
}
