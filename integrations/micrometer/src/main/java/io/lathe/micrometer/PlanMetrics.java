package io.lathe.micrometer;

import io.lathe.monitor.Monitor;
import io.lathe.monitor.Snapshot;
import io.lathe.monitor.Snapshot.Drift;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Publishes a monitor's figures. Callers cannot add series: all unplanned shapes share one tag.
 *
 * {@snippet :
 * new PlanMetrics(monitor).bindTo(registry);
 * }
 */
public final class PlanMetrics implements MeterBinder {
  /** Micrometer's own histograms begin at 1 ms, which is more than many calls take on a GPU. */
  private static final Duration FASTEST = Duration.ofNanos(10_000);

  private final Monitor monitor;

  public PlanMetrics(Monitor monitor) {
    this.monitor = monitor;
  }

  /**
   * Registers the meters, which do not keep the plan from being collected.
   *
   * @throws IllegalArgumentException if the registry has the meters of a plan of this name
   */
  @Override
  public void bindTo(MeterRegistry registry) {
    Snapshot first = monitor.snapshot();
    Tags plan = Tags.of("plan", first.name());
    // Micrometer would keep the older meters, and so report another plan's figures in silence.
    if (registry.find("lathe.calls").tags(plan).meter() != null) {
      throw new IllegalArgumentException(
          "the registry has the meters of a plan named '%s': remove them, or give the monitor another name"
              .formatted(first.name()));
    }
    counter(registry, plan, "lathe.calls", "Calls that succeeded", Snapshot::calls);
    counter(registry, plan, "lathe.failures", "Calls that threw", Snapshot::failures);
    counter(
        registry,
        plan,
        "lathe.repeated",
        "Calls that ran again in a wider precision",
        Snapshot::repeatedCalls);
    timers(registry, plan, first);
    if (first.hostBytes() != null) {
      memory(registry, plan, "host", "Resident memory of the process", Snapshot::hostBytes);
    }
    if (first.deviceBytes() != null) {
      memory(registry, plan, "device", "GPU memory of the plan", Snapshot::deviceBytes);
    }
    if (first.unplannedCalls() != null) {
      counter(
          registry, plan, "lathe.unplanned", "Calls of unplanned shapes", Snapshot::unplannedCalls);
      for (Drift.Kind kind : Drift.Kind.values()) {
        Gauge.builder("lathe.drift", monitor, read(now -> drift(now, kind)))
            .description("1 if the last window drifted from what the bundle was tuned for")
            .tags(plan.and("kind", kind.name().toLowerCase(Locale.ROOT)))
            .register(registry);
      }
    }
  }

  private void timers(MeterRegistry registry, Tags plan, Snapshot first) {
    Map<String, Timer> planned = new HashMap<>();
    for (Snapshot.Traffic traffic : first.traffic()) {
      String name = traffic.plannedAs();
      if (name != null) {
        planned.put(name, timer(registry, plan, name));
      }
    }
    Timer rest = timer(registry, plan, planned.isEmpty() ? "(all)" : "(unplanned)");
    monitor.listen(
        (name, nanos) -> planned.getOrDefault(name, rest).record(nanos, TimeUnit.NANOSECONDS));
  }

  private static Timer timer(MeterRegistry registry, Tags plan, String caseName) {
    return Timer.builder("lathe.latency")
        .description("Time of a call, from host to host")
        .tags(plan.and("case", caseName))
        .publishPercentileHistogram()
        .minimumExpectedValue(FASTEST)
        .register(registry);
  }

  private void counter(
      MeterRegistry registry,
      Tags plan,
      String name,
      String description,
      Function<Snapshot, @Nullable Number> figure) {
    FunctionCounter.builder(name, monitor, read(figure))
        .description(description)
        .tags(plan)
        .register(registry);
  }

  private void memory(
      MeterRegistry registry,
      Tags plan,
      String place,
      String description,
      Function<Snapshot, @Nullable Number> figure) {
    Gauge.builder("lathe.memory." + place, monitor, read(figure))
        .description(description)
        .baseUnit(BaseUnits.BYTES)
        .tags(plan)
        .register(registry);
  }

  private static @Nullable Number drift(Snapshot now, Drift.Kind kind) {
    return now.windows() == 0 ? null : now.drifts().stream().filter(d -> d.kind() == kind).count();
  }

  private static ToDoubleFunction<Monitor> read(Function<Snapshot, @Nullable Number> figure) {
    return monitor ->
        Objects.requireNonNullElse(figure.apply(monitor.snapshot()), Double.NaN).doubleValue();
  }
}
