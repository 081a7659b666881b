package io.lathe.sweep;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.select.ProgressLog;
import io.lathe.internal.sweep.Load;
import io.lathe.internal.sweep.SweepGrid;
import io.lathe.internal.sweep.SweepTarget;
import io.lathe.internal.util.Internal;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Times a model, a bundle or a plan at several batch sizes, shapes and numbers of callers. Each
 * setting throws {@link BadInputException} for a value that makes no sense.
 *
 * {@snippet :
 * SweepResult result = Sweep.create().batches(1, 8, 32).maxP99(Duration.ofMillis(20)).run(bundle);
 * }
 */
public final class Sweep {
  private static final int MAX_CALLERS = 1024;
  private static final int FEWEST_CALLS = 10;
  private static final Duration LONGEST = Duration.ofDays(365);

  private final Map<String, List<Long>> axes = new LinkedHashMap<>();
  private List<CaseSpec> cases = List.of();
  private List<Long> batches = List.of();
  private List<Integer> callers = List.of(1);
  private Load.Length warmup = new Load.Length(2, Duration.ofMillis(500));
  private Load.Length length = new Load.Length(FEWEST_CALLS, Duration.ofSeconds(2));
  private @Nullable Double maxP99Ms;
  private Optional<Device> device = Optional.empty();
  private Optional<String> provider = Optional.empty();
  private OpenOptions opening = OpenOptions.defaults();
  private Progress progress = Progress.LOGGED;

  private Sweep() {}

  public static Sweep create() {
    return new Sweep();
  }

  /** Times each of these cases. The default is a bundle's own, or one from the signature. */
  public Sweep workload(Workload workload) {
    return cases(workload.mix().cases());
  }

  /**
   * Sweeps these cases.
   *
   * @hidden
   */
  @Internal
  public Sweep cases(List<CaseSpec> specs) {
    this.cases = List.copyOf(specs);
    return this;
  }

  /** Times each case at these batch sizes. The rows of real inputs are repeated to fill them. */
  public Sweep batches(long... sizes) {
    this.batches = sizes("batch sizes", sizes);
    return this;
  }

  /** Times each case at these sizes of an axis that the model names, such as a sequence's. */
  public Sweep axis(String name, long... sizes) {
    axes.put(name, sizes("sizes of '" + name + "'", sizes));
    return this;
  }

  /** Times each set of shapes under these numbers of threads, each calling without a pause. */
  public Sweep callers(int... counts) {
    if (counts.length == 0 || Arrays.stream(counts).anyMatch(n -> n < 1 || n > MAX_CALLERS)) {
      throw new BadInputException(
          "the numbers of callers must be from 1 to %s, not %s"
              .formatted(MAX_CALLERS, Arrays.toString(counts)));
    }
    this.callers = Arrays.stream(counts).distinct().sorted().boxed().toList();
    return this;
  }

  /** Sets each caller's untimed calls before a row. The default is half a second of them. */
  public Sweep warmup(int calls) {
    this.warmup = exactly("warm-up calls", calls, 0);
    return this;
  }

  /** Sets each caller's timed calls in a row, in place of a {@link #time}. */
  public Sweep iterations(int calls) {
    this.length = exactly("iterations", calls, 1);
    return this;
  }

  /** Sets how long a row is timed, 2 seconds by default. Each caller makes at least 10 calls. */
  public Sweep time(Duration time) {
    this.length = new Load.Length(FEWEST_CALLS, positive("time", time));
    return this;
  }

  /** Lets only rows whose 99th percentile is within this limit be {@link SweepResult#best}. */
  public Sweep maxP99(Duration limit) {
    this.maxP99Ms = positive("latency limit", limit).toNanos() / 1e6;
    return this;
  }

  /** Runs a model on this device. By default CUDA is used if it works, else the CPU. */
  public Sweep device(Device only) {
    this.device = Optional.of(only);
    return this;
  }

  /** Runs a model on this provider, in place of {@code ort-default} or {@code cuda-fp16}. */
  public Sweep provider(String name) {
    this.provider = Optional.of(name);
    return this;
  }

  /** Sets the CPU threads that work on one call of a model or a bundle. */
  public Sweep threads(int count) {
    this.opening = opening.withThreads(count);
    return this;
  }

  /** Opens a bundle even if it holds a user's kernels, which are native code. */
  public Sweep trustKernels(boolean trust) {
    this.opening = opening.withTrustedKernels(trust);
    return this;
  }

  public Sweep progress(Progress listener) {
    this.progress = listener;
    return this;
  }

  /**
   * Times a model as it runs without {@code optimize}: on one provider, untuned and unverified.
   *
   * @throws BadInputException if the settings do not fit the model
   * @throws io.lathe.error.LatheException if no row could be measured
   */
  public SweepResult run(Model model) {
    return run(notes -> open(model, notes));
  }

  /** Does what {@link #run(Model)} does, for a bundle's plan. */
  public SweepResult run(Path bundle) {
    return run(notes -> open(bundle, notes));
  }

  /** Does what {@link #run(Model)} does, for a plan that stays open. */
  public SweepResult run(Plan plan) {
    requireNoChoice();
    if (opening.threads().isPresent()) {
      throw new BadInputException("a plan that is open has its threads already");
    }
    return run(_ -> SweepTarget.of(plan));
  }

  private SweepResult run(Function<Progress, SweepTarget> opener) {
    if ((long) length.calls() * callers.getLast() > Load.MAX_CALLS) {
      throw new BadInputException(
          "a row holds at most %s calls: ask for fewer iterations or callers"
              .formatted(Load.MAX_CALLS));
    }
    ProgressLog notes = new ProgressLog(progress);
    try (SweepTarget target = opener.apply(notes)) {
      return new SweepRun(target, target.sensor(notes), warmup, length, notes, System::nanoTime)
          .sweep(grid().points(target, notes::notice), callers, maxP99Ms);
    }
  }

  /**
   * Returns the shapes to sweep.
   *
   * @hidden
   */
  @Internal
  public SweepGrid grid() {
    return new SweepGrid(cases, axes, batches);
  }

  /**
   * Builds the plan to measure.
   *
   * @hidden
   */
  @Internal
  public SweepTarget open(Model model, Progress listener) {
    return SweepTarget.of(model, grid().first(), device, provider, opening.withProgress(listener));
  }

  /**
   * Opens the plan to measure.
   *
   * @hidden
   */
  @Internal
  public SweepTarget open(Path bundle, Progress listener) {
    requireNoChoice();
    return SweepTarget.of(bundle, opening.withProgress(listener));
  }

  /**
   * Refuses a name that {@link SweepResult#writePlot} would, before any time is spent.
   *
   * @hidden
   */
  @Internal
  public static void checkPlot(Path file) {
    Plots.check(file);
  }

  private void requireNoChoice() {
    if (device.isPresent() || provider.isPresent()) {
      throw new BadInputException(
          "a device or a provider can be chosen only for a model: a bundle or a plan has its own");
    }
  }

  private static List<Long> sizes(String what, long[] sizes) {
    if (sizes.length == 0 || Arrays.stream(sizes).anyMatch(size -> size < 1)) {
      throw new BadInputException(
          "the %s must be 1 or more, not %s".formatted(what, Arrays.toString(sizes)));
    }
    return Arrays.stream(sizes).distinct().sorted().boxed().toList();
  }

  private static Load.Length exactly(String what, int calls, int fewest) {
    if (calls < fewest) {
      throw new BadInputException(
          "the %s must be %s or more, not %s".formatted(what, fewest, calls));
    }
    return new Load.Length(calls, Duration.ZERO);
  }

  private static Duration positive(String what, Duration time) {
    if (!time.isPositive() || time.compareTo(LONGEST) > 0) {
      throw new BadInputException("the " + what + " must be more than zero, and at most a year");
    }
    return time;
  }
}
