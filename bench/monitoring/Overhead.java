package monitoring;

import io.lathe.internal.sweep.SweepTarget;
import io.lathe.internal.util.Quantiles;
import io.lathe.micrometer.PlanMetrics;
import io.lathe.model.Signature;
import io.lathe.monitor.Monitor;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.sweep.Sweep;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import jdk.jfr.Recording;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * What monitoring adds to a call of a bundle's first case. The times of two runs of a real plan
 * differ by more than that, so neither benchmark subtracts one run from another.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(1)
public class Overhead {
  /** Each but the first adds to the one before. Flight Recorder records every call. */
  @Param({"none", "monitor", "micrometer", "jfr"})
  public String with;

  private SweepTarget target;
  private Map<String, Tensor> inputs;
  private Plan idle;
  private Plan real;
  private Recording recording;
  private final ThreadLocal<long[]> insideNanos = ThreadLocal.withInitial(() -> new long[1]);

  /** One thread's calls. JMH adds these figures up, so they need one thread and one iteration. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Calls {
    private final List<Long> inside = new ArrayList<>();
    private final List<Long> around = new ArrayList<>();

    @Setup(Level.Iteration)
    public void clear() {
      inside.clear();
      around.clear();
    }

    public double medianNanosInThePlan() {
      return median(inside);
    }

    public double medianNanosAroundIt() {
      return median(around);
    }

    public double percentOfAllTime() {
      return 100 * sum(around) / sum(inside);
    }

    private static double median(List<Long> nanos) {
      return nanos.isEmpty() ? 0 : Quantiles.median(nanos);
    }

    private static double sum(List<Long> nanos) {
      return nanos.stream().mapToDouble(each -> each).sum();
    }
  }

  private abstract class Stage implements Plan {
    @Override
    public Signature signature() {
      return target.plan().signature();
    }

    @Override
    public void close() {}
  }

  @Setup
  public void open() {
    target = SweepTarget.of(Path.of(System.getProperty("bundle")), OpenOptions.defaults());
    inputs = Sweep.create().grid().points(target, _ -> {}).getFirst().inputs().get();
    Tensors nothing = Tensors.of(Map.of());
    idle =
        watched(
            new Stage() {
              @Override
              public Tensors run(Map<String, Tensor> given) {
                return nothing;
              }
            });
    real =
        watched(
            new Stage() {
              @Override
              public Tensors run(Map<String, Tensor> given) {
                long[] inside = insideNanos.get();
                long start = System.nanoTime();
                Tensors outputs = target.plan().run(given);
                inside[0] = System.nanoTime() - start;
                return outputs;
              }
            });
    if (with.equals("jfr")) {
      recording = new Recording();
      recording.setToDisk(false);
      recording.enable("io.lathe.Call").withThreshold(Duration.ZERO);
      recording.start();
    }
    // A service has long since compiled the monitor's code, which seconds of real calls would not.
    for (int i = 0; i < 200_000; i++) {
      idle.run(inputs);
    }
  }

  private Plan watched(Plan plan) {
    if (with.equals("none")) {
      return plan;
    }
    Monitor monitor = Monitor.builder(plan).tunedFor(target.tunedFor()).build();
    if (!with.equals("monitor")) {
      new PlanMetrics(monitor).bindTo(new PrometheusMeterRegistry(PrometheusConfig.DEFAULT));
    }
    return monitor.plan();
  }

  @TearDown
  public void close() {
    if (recording != null) {
      recording.close();
    }
    target.close();
  }

  /** Around a plan that does nothing: the cost with hot caches and fully compiled code. */
  @Benchmark
  public Tensors idle() {
    return idle.run(inputs);
  }

  /** Around the bundle's plan, which evicts the monitor's data from the caches. */
  @Benchmark
  @Warmup(iterations = 1, time = 5)
  @Measurement(iterations = 1, time = 5)
  public void real(Calls calls) {
    long start = System.nanoTime();
    Tensors outputs = real.run(inputs);
    long whole = System.nanoTime() - start;
    outputs.close();
    long inside = insideNanos.get()[0];
    calls.inside.add(inside);
    calls.around.add(whole - inside);
  }
}
