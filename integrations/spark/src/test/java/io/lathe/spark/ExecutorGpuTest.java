package io.lathe.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnavailableException;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class ExecutorGpuTest {
  private final Properties system = new Properties();

  @Test
  void anExecutorKeepsToItsFirstTasksGpu() {
    ExecutorGpu.claim(List.of("3", "2"), "probe", system);
    ExecutorGpu.claim(List.of("1", "2"), "probe", system);
    for (String provider : List.of("probe", "routing")) {
      assertThatThrownBy(() -> ExecutorGpu.claim(List.of("3"), provider, system))
          .isInstanceOf(UnavailableException.class)
          .hasMessageContainingAll(
              "[3]", "lathe.cuda.device=2", "spark.executor.resource.gpu.amount=1");
    }
    assertThat(system.getProperty("lathe.cuda.device")).isEqualTo("2");
  }

  @Test
  void nothingIsClaimedWithoutAnAssignmentOrForTheCpu() {
    ExecutorGpu.claim(List.of(), "probe", system);
    ExecutorGpu.claim(List.of("1"), "ort-default", system);
    assertThat(system).isEmpty();
  }
}
