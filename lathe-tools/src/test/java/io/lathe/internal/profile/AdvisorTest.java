package io.lathe.internal.profile;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.profile.CallProfile.Advice;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.Totals;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each rule on made-up kernels, written as {@code OPERATOR:MS[:KIND]}, in a call of 100 ms. */
class AdvisorTest {
  private static Kernel kernel(String text) {
    String[] parts = (text + ":compute").split(":", -1);
    double ms = Double.parseDouble(parts[1]);
    return new Kernel(
        text, parts[0], List.of(), "", "", parts[2], null, ms, null, null, null, null, null, null);
  }

  private static List<Advice> advice(String text, boolean optimized) {
    List<Kernel> kernels = Stream.of(text.split(" ", -1)).map(AdvisorTest::kernel).toList();
    double sum = Analysis.millis(kernels);
    return Advisor.advise(
        new Totals(9, 100, 100, 100, null, 9, null, sum, null, null, 100 - sum, 0, 0),
        kernels,
        optimized);
  }

  @ParameterizedTest
  @CsvSource({
    "Conv:50 Unique:30:fallback Add:4, fall back to the CPU are 30%, 30",
    "Shape:4:shape Mul:3:shape Conv:80, only compute shapes are 7%, 7",
    "Transpose:6:layout Conv:80 Concat:5:layout, reorder values are 11%, 11",
    "Relu:6 Conv:80 Add:2 Mul:4:shape, 'in 2 kernels, is 8%', 8",
    "Relu:40 Conv:160, 'in 1 kernel, is 20%', 20",
    "MatMul:30 Add:2 Softmax:9 Transpose:1:layout MatMul:30 Relu:2, products are 12%, 12",
    "MatMul:30 Softmax:9 Softmax:8 MatMul:30, products are 17%, 17",
    "MatMul:9 Softmax:6 LSTM:50 MatMul:9, products are 6%, 6"
  })
  void theGainIsTheTimeOfTheKernelsThatAreMeant(String kernels, String finding, double gain) {
    assertThat(advice(kernels, false))
        .singleElement()
        .satisfies(
            each -> assertThat(each.finding()).contains(finding),
            each -> assertThat(each.gainMs()).isEqualTo(gain),
            each -> assertThat(each.measured()).isFalse());
  }

  @Test
  void attentionIsAdvisedOnlyWhereThereIsOneThatOptimizeHasNotSeen() {
    assertThat(advice("MatMul:5 Conv:60 Softmax:9 MatMul:5", false)).isEmpty();
    assertThat(advice("MatMul:50 Softmax:9", false)).isEmpty();
    assertThat(advice("MatMul:30 Softmax:9 MatMul:30", true)).isEmpty();
  }
}
