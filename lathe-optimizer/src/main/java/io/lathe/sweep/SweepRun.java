package io.lathe.sweep;

import io.lathe.error.LatheException;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.report.Environment;
import io.lathe.internal.select.ProgressLog;
import io.lathe.internal.sweep.Load;
import io.lathe.internal.sweep.Point;
import io.lathe.internal.sweep.SweepTarget;
import io.lathe.internal.sweep.Usage;
import io.lathe.sweep.SweepResult.Failure;
import io.lathe.sweep.SweepResult.Row;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Measures the rows of one sweep, one after another. */
final class SweepRun {
  private final SweepTarget target;
  private final Load.Length warmup;
  private final Load.Length length;
  private final ProgressLog notes;
  private final LongSupplier clock;
  private final @Nullable GpuSensor sensor;
  private final List<Row> rows = new ArrayList<>();
  private final List<Failure> failures = new ArrayList<>();
  private @Nullable LatheException firstFailure;

  SweepRun(
      SweepTarget target,
      @Nullable GpuSensor sensor,
      Load.Length warmup,
      Load.Length length,
      ProgressLog notes,
      LongSupplier clock) {
    this.target = target;
    this.sensor = sensor;
    this.warmup = warmup;
    this.length = length;
    this.notes = notes;
    this.clock = clock;
  }

  SweepResult sweep(List<Point> points, List<Integer> callers, @Nullable Double maxP99Ms) {
    points.forEach(point -> measure(point, callers, points.size() * callers.size()));
    if (rows.isEmpty() && firstFailure != null) {
      throw firstFailure;
    }
    if (rows.stream().anyMatch(row -> row.calls() < 100)) {
      notes.notice("in a row of fewer than 100 calls, p99 is just the slowest call");
    }
    List<Row> best =
        Tables.series(rows).stream()
            .flatMap(
                series ->
                    series.stream()
                        .filter(row -> maxP99Ms == null || row.latencyMs().p99() <= maxP99Ms)
                        .max(Comparator.comparingDouble(Tables::throughput))
                        .stream())
            .toList();
    return new SweepResult(
        target.name(),
        target.provider(),
        List.copyOf(rows),
        List.copyOf(failures),
        maxP99Ms,
        best,
        notes.notes(),
        Collections.unmodifiableMap(Environment.current()));
  }

  private void measure(Point point, List<Integer> callers, int total) {
    Map<String, Tensor> inputs = null;
    for (int count : callers) {
      notes.step("Measuring", rows.size() + failures.size(), total);
      try {
        Double firstCallMs = null;
        if (inputs == null) {
          inputs = point.inputs().get();
          long start = clock.getAsLong();
          target.plan().run(inputs).close();
          firstCallMs = (clock.getAsLong() - start) / 1e6;
        }
        rows.add(row(point, new Load(target.plan(), inputs, count, clock), firstCallMs));
      } catch (LatheException e) {
        fail(point, count, e);
      } catch (OutOfMemoryError e) {
        fail(point, count, new LatheException("out of memory: " + e.getMessage(), e));
      }
    }
  }

  /** A batch that does not fit must not cost the figures of those that do. */
  private void fail(Point point, int callers, LatheException e) {
    if (Thread.currentThread().isInterrupted()) {
      throw e;
    }
    firstFailure = firstFailure == null ? e : firstFailure;
    failures.add(new Failure(point.name(), point.batch(), callers, String.valueOf(e.getMessage())));
  }

  private Row row(Point point, Load load, @Nullable Double firstCallMs) {
    var _ = load.run(warmup, () -> {});
    Usage usage = new Usage(target.plan(), sensor, clock);
    Load.Times times = load.run(length, usage::sample);
    if (usage.wasTooShort()) {
      notes.notice("a row must last over a second to have the GPU's utilisation, power and energy");
    }
    int calls = times.nanos().length;
    double rate = calls / times.seconds();
    Long batch = point.batch();
    Double watts = usage.watts();
    Map<String, String> shapes = new LinkedHashMap<>();
    point.shapes().forEach((name, shape) -> shapes.put(name, shape.toString()));
    return new Row(
        point.name(),
        batch,
        load.callers(),
        Collections.unmodifiableMap(shapes),
        calls,
        times.seconds(),
        firstCallMs,
        new SweepResult.Latency(
            times.meanMs(),
            calls > 1 ? times.deviationMs() : null,
            times.percentileMs(0),
            times.percentileMs(50),
            times.percentileMs(90),
            times.percentileMs(95),
            times.percentileMs(99),
            times.percentileMs(100)),
        rate,
        batch == null ? null : rate * batch,
        usage.hostBytes(),
        usage.deviceBytes(),
        sensor == null
            ? null
            : new SweepResult.Gpu(
                usage.utilisation(),
                watts,
                watts == null ? null : watts / rate,
                usage.gpuUsedBytes()));
  }
}
