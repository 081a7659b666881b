package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MergesTest {
  private final Net n = new Net(1);
  private final String conv = n.conv(n.input(2, 8, 6, 6), 8, 3);

  private List<String> roles(String... outputs) {
    return new Merges(n.build("case", outputs).lower(Style.FUSED), _ -> true)
        .all().stream()
            .map(merge -> ((Merged) merge.step().operation()).neighbours().keySet())
            .map(Object::toString)
            .toList();
  }

  private String pool(String x) {
    return n.with("MaxPool", "kernel_shape=2,2 strides=2,2", x);
  }

  @Test
  void aPoolThatAloneReadsAConvolutionMerges() {
    assertThat(roles(pool(conv))).containsExactly("[POOL]");
  }

  @Test
  void aTensorThatAnotherStepReadsMustBeWritten() {
    assertThat(roles(pool(conv), n.op("Neg", conv))).isEmpty();
  }

  @Test
  void aTensorThatTheCallerGetsMustBeWritten() {
    assertThat(roles(pool(conv), conv)).isEmpty();
  }

  @Test
  void aReductionMergesThoughOthersReadItsInput() {
    assertThat(roles(n.op("Mul", conv, n.op("GlobalAveragePool", conv))))
        .containsExactly("[REDUCE]");
  }

  @Test
  void aReductionOverAnythingButAnImageDoesNot() {
    assertThat(roles(n.op("ReduceMean", conv, n.longs(0, 2)))).isEmpty();
  }

  @Test
  void aViewThatReordersPixelsIsNoLink() {
    assertThat(roles(pool(n.with("Transpose", "perm=0,1,3,2", conv)))).isEmpty();
  }

  @Test
  void aViewThatRegroupsPixelsIsNoLink() {
    assertThat(roles(pool(n.op("Reshape", conv, n.longs(2, 8, 4, 9))))).isEmpty();
  }

  @Test
  void aResidualOfTheTensorInBetweenIsNoLink() {
    assertThat(roles(n.op("Add", n.conv(conv, 8, 1), conv))).isEmpty();
  }

  @Test
  void everyArrangementOfRandomGraphsWritesWhatItReadsAndHasEachNodeInItsPlace() {
    int merged = 0;
    for (ModelCase test : IntStream.range(0, 60).mapToObj(Cases::random).toList()) {
      Schedule schedule = test.lower(Style.FUSED);
      List<Step> steps = new Merges(schedule, _ -> true).arrange(_ -> true);
      merged += schedule.steps().size() - steps.size();
      Set<Buffer> written = new HashSet<>();
      for (Step step : steps) {
        assertThat(step.operation().inputs())
            .as("%s", test)
            .filteredOn(view -> view.buffer() instanceof Buffer.Temporary)
            .allMatch(view -> written.contains(view.buffer()));
        step.operation().outputs().forEach(view -> written.add(view.buffer()));
      }
      assertThat(steps.stream().flatMap(step -> step.nodes().stream()))
          .isEqualTo(schedule.steps().stream().flatMap(step -> step.nodes().stream()).toList());
    }
    assertThat(merged).isPositive();
  }
}
