package io.lathe.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.monitor.TunedFor;
import io.lathe.model.Signature;
import io.lathe.monitor.Monitor;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PlanMetricsTest {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  private record Echo(Signature signature) implements Plan {
    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return Tensors.of(Map.of("y", inputs.get("x")));
    }

    @Override
    public void close() {}
  }

  private static Monitor.Builder builder() {
    return Monitor.builder(new Echo(new Signature(List.of(), List.of()))).name("net");
  }

  private static void call(Monitor monitor, long batch) {
    monitor.plan().run(Map.of("x", Tensor.zeros(DataType.FLOAT32, Shape.of(batch)))).close();
  }

  @Test
  void prometheusGetsCountsHistogramsAndDrift() {
    TunedFor.TunedCase only = new TunedFor.TunedCase("b\"1", Map.of("x", Shape.of(1)), 1, 1e6);
    Monitor monitor =
        builder().tunedFor(new TunedFor(List.of(only), false)).window(Duration.ofNanos(1)).build();
    new PlanMetrics(monitor).bindTo(registry);
    assertThat(registry.scrape()).contains("lathe_drift{kind=\"shapes\",plan=\"net\"} NaN");
    for (int i = 0; i < 100; i++) {
      call(monitor, i < 30 ? 1 : i);
    }
    assertThatThrownBy(() -> monitor.plan().run(Map.of())).isInstanceOf(RuntimeException.class);
    assertThat(registry.scrape())
        .contains(
            "lathe_calls_total{plan=\"net\"} 100.0",
            "lathe_failures_total{plan=\"net\"} 1.0",
            "lathe_unplanned_total{plan=\"net\"} 70.0",
            "lathe_latency_seconds_count{case=\"b\\\"1\",plan=\"net\"} 30",
            "lathe_latency_seconds_bucket{case=\"(unplanned)\",plan=\"net\",le=\"+Inf\"} 70",
            "lathe_drift{kind=\"shapes\",plan=\"net\"} 1.0",
            "lathe_drift{kind=\"latency\",plan=\"net\"} 0.0")
        .doesNotContain("lathe_memory_device");
    assertThat(registry.find("lathe.latency").timers()).hasSize(2);
    assertThat(monitor.snapshot().calls()).as("and the monitor is still in use").isEqualTo(100);
  }

  @Test
  void whatIsNotKnownHasNoMeter() {
    Monitor monitor = builder().build();
    new PlanMetrics(monitor).bindTo(registry);
    call(monitor, 1);
    assertThat(registry.scrape())
        .contains("lathe_latency_seconds_count{case=\"(all)\",plan=\"net\"} 1")
        .doesNotContain("lathe_drift", "lathe_unplanned");
  }

  @Test
  void twoPlansCannotShareAName() {
    new PlanMetrics(builder().build()).bindTo(registry);
    new PlanMetrics(builder().name("other").build()).bindTo(registry);
    assertThatThrownBy(() -> new PlanMetrics(builder().build()).bindTo(registry))
        .hasMessageContaining("'net'");
  }
}
