package io.lathe;

import io.lathe.bundle.TokenLimit;
import io.lathe.error.BadInputException;
import io.lathe.internal.cache.CacheFolder;
import io.lathe.internal.cache.PlanCache;
import io.lathe.internal.kernel.workshop.Definitions;
import io.lathe.internal.kernel.workshop.KernelFiles;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.select.Settings;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Internal;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.Workers;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Defaults;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.SampleOutputs;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.policy.Objective;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Finds the fastest plan that agrees with the reference on this machine. Immutable. */
public final class Optimizer {
  private final Settings settings;
  private final Lineup lineup;
  private final Optional<CacheFolder> cache;
  private final Progress progress;
  private final boolean freezeInitializers;

  private Optimizer(
      Settings settings,
      Lineup lineup,
      Optional<CacheFolder> cache,
      Progress progress,
      boolean freezeInitializers) {
    this.settings = settings;
    this.lineup = lineup;
    this.cache = cache;
    this.progress = progress;
    this.freezeInitializers = freezeInitializers;
  }

  public static Builder builder() {
    return new Builder();
  }

  /**
   * Builds, verifies and times a candidate from each provider, and closes all but the winner.
   *
   * @throws BadInputException if the workload does not fit the model, or the reference rejects it
   * @throws io.lathe.error.NoPlanException if no candidate meets the checks and the limits
   */
  public Decision optimize(Model model, Workload workload) {
    return lineup.limit(() -> decide(model, workload));
  }

  private Decision decide(Model model, Workload workload) {
    Settings current = settings.reread();
    Definitions custom =
        Definitions.of(
            freezeInitializers ? Defaults.frozen(model) : model, current.kernels().templates());
    if (!custom.operators().isEmpty()) {
      SampleOutputs.require(workload.mix(), custom.operators());
    }
    Model served = custom.model();
    OptionalInt tokenLimit = model.source().map(TokenLimit::beside).orElse(OptionalInt.empty());
    current.calibration().check(served.signature(), "calibration");
    Settings inForce = current.withDevice(custom.device(current.device())).on(workload.mix());
    try (Workers workers =
        new Workers(
            lineup.timeout(),
            each -> inForce.admits(each, served) && each.role().alwaysCompetes())) {
      List<Provider> providers = lineup.providers(workers, progress::notice);
      Pipeline pipeline = new Pipeline(inForce, providers, progress, Clock.SYSTEM);
      Pipeline.Outcome outcome =
          cache.isPresent()
              ? new PlanCache(cache.get(), pipeline, lineup).run(model, served, workload.mix())
              : pipeline.run(model, served, workload.mix());
      return new Decision(
          SeededNoise.in(served).signature(),
          outcome,
          BundleCheck.of(served, outcome, inForce.tolerance(), progress),
          tokenLimit);
    }
  }

  /** Collects an optimizer's settings. */
  public static final class Builder {
    private final List<Provider> providers = new ArrayList<>();
    private final Map<String, Map<String, String>> options = new HashMap<>();
    private final List<Path> kernels = new ArrayList<>();
    private Optional<Path> records = Optional.empty();
    private String strategy = Tuning.DEFAULT.strategy();
    private boolean workers = true;
    private Optional<Path> cache = Optional.empty();
    private Duration timeout = Lineup.DEFAULT_TIMEOUT;
    private Optional<Device> device = Optional.empty();
    private Duration budget = Settings.DEFAULT_BUDGET;
    private OptionalDouble relativeL2 = OptionalDouble.empty();
    private Optional<Tolerance.Allclose> allclose = Optional.empty();
    private double mismatchShare;
    private boolean lossyOnlyShown;
    private boolean quick = Boolean.getBoolean("lathe.quick");
    private final List<Precision> lossy = new ArrayList<>();
    private OptionalDouble maxError = OptionalDouble.empty();
    private Samples calibration = Samples.NONE;
    private boolean freezeInitializers;
    private @Nullable Objective objective;
    private @Nullable Double minSpeedup;
    private @Nullable Duration maxSetup;
    private @Nullable Duration maxFirstCall;
    private @Nullable Long maxMemoryBytes;
    private @Nullable Duration maxP99;
    private Progress progress = Progress.NONE;

    private Builder() {}

    /** Races only this device's providers. By default CUDA is used if it works, else the CPU. */
    public Builder device(Device only) {
      this.device = Optional.of(only);
      return this;
    }

    /** Sets how long each provider may spend on tuning; the default is 15 seconds. */
    public Builder budget(Duration tuning) {
      this.budget = tuning;
      return this;
    }

    /**
     * Sets whether to decide on a few timed calls, as a smoke test may. Plans are built, tuned and
     * verified as ever, but the winner may not be the fastest, and the report warns of that. The
     * default is the system property {@code lathe.quick}, or else false.
     */
    public Builder quick(boolean rough) {
      this.quick = rough;
      return this;
    }

    /**
     * Adds a folder of kernel templates, or one template, to compete with Lathe's own kernels. They
     * are native code. A bundle whose plan uses one opens only with {@link
     * io.lathe.bundle.Bundle#openTrusted}.
     */
    public Builder kernels(Path folderOrFile) {
      kernels.add(folderOrFile);
      return this;
    }

    /** Sets the file in which kernels' trials are kept for later runs; by default there is none. */
    public Builder records(Path file) {
      this.records = Optional.of(file.toAbsolutePath());
      return this;
    }

    /** Sets how knobs are searched: {@code default}, {@code exhaustive} or {@code random}. */
    public Builder strategy(String name) {
      this.strategy = name;
      return this;
    }

    /**
     * Sets what to minimize; the default is the mean. This setting, the minimum speed-up and the
     * limits each override a workload file's.
     */
    public Builder objective(Objective minimized) {
      this.objective = minimized;
      return this;
    }

    /**
     * Sets the ratio that the lower confidence bound of a challenger's speed-up must reach, in
     * fresh processes, for it to replace the baseline. The default is 1.02.
     */
    public Builder minSpeedup(double ratio) {
      this.minSpeedup = ratio;
      return this;
    }

    /** Rejects a plan that takes longer to build and tune. */
    public Builder maxSetup(Duration limit) {
      this.maxSetup = limit;
      return this;
    }

    /** Rejects a plan whose first call of any case takes longer. */
    public Builder maxFirstCall(Duration limit) {
      this.maxFirstCall = limit;
      return this;
    }

    /** Rejects a plan that takes more memory: a GPU plan on its device, a CPU plan on the host. */
    public Builder maxMemory(long bytes) {
      this.maxMemoryBytes = bytes;
      return this;
    }

    /** Rejects a plan whose 99th percentile, over the weighted cases, is higher. */
    public Builder maxP99(Duration limit) {
      this.maxP99 = limit;
      return this;
    }

    /**
     * Sets whether each provider that {@link java.util.ServiceLoader} finds works in a process of
     * its own, so that a crash or a hang costs only its row. By default it does.
     */
    public Builder workers(boolean isolate) {
      this.workers = isolate;
      return this;
    }

    /**
     * Sets how long a worker may go without progress before it counts as hung; the default is two
     * minutes. A build gets the tuning budget on top.
     */
    public Builder timeout(Duration silence) {
      this.timeout = silence;
      return this;
    }

    /** Sets an option of the provider with this name: see {@link Provider#withOptions}. */
    public Builder option(String provider, String key, String value) {
      options.computeIfAbsent(provider, _ -> new HashMap<>()).put(key, value);
      return this;
    }

    /**
     * Adds a provider to those that {@link java.util.ServiceLoader} finds. An instance cannot be
     * made again in a worker, so it runs in this process.
     */
    public Builder provider(Provider provider) {
      providers.add(provider);
      return this;
    }

    /**
     * Sets one limit on each float output's relative L2 error for plans of any precision. The
     * element-wise bound scales with it. The defaults are 1e-4 for FP32, and 1e-2 for TF32 and
     * FP16.
     */
    public Builder relativeL2(double limit) {
      this.relativeL2 = OptionalDouble.of(limit);
      return this;
    }

    /**
     * Replaces the default rule for floats by {@code |actual - reference| <= atol + rtol *
     * |reference|}. A limit set by {@link #relativeL2} still applies.
     */
    public Builder allclose(double rtol, double atol) {
      this.allclose = Optional.of(new Tolerance.Allclose(rtol, atol));
      return this;
    }

    /**
     * Lets plans of a {@linkplain Precision#isLossy lossy} precision compete; by default none does.
     */
    public Builder allow(Precision precision) {
      lossy.add(precision);
      return this;
    }

    /**
     * Has lossy plans of this precision checked and timed for the report, but lets none win.
     *
     * @hidden
     */
    @Internal
    public Builder show(Precision precision) {
      lossyOnlyShown = true;
      return allow(precision);
    }

    /**
     * Sets the relative L2 error that each float output of a lossy plan may have. By default such a
     * plan is held to {@link #relativeL2} and {@link #allclose} if either is set, and else to 0.1.
     */
    public Builder maxError(double limit) {
      this.maxError = OptionalDouble.of(limit);
      return this;
    }

    /**
     * Gives real calls, from which lossy plans choose their scales. Every fourth is held out to
     * judge them. The tensors are copied.
     */
    public Builder calibration(List<Map<String, Tensor>> calls) {
      this.calibration = new Samples(calls.stream().map(Case::copy).toList());
      return this;
    }

    /** Lets this share of each integer or boolean output differ; by default none may. */
    public Builder mismatchShare(double share) {
      this.mismatchShare = share;
      return this;
    }

    /**
     * Sets whether an initializer that is also an input becomes a constant, which rewrites can
     * fold, and leaves the plan's signature. By default it stays an input that a call may override.
     */
    public Builder freezeInitializers(boolean freeze) {
      this.freezeInitializers = freeze;
      return this;
    }

    /**
     * Keeps each decision in this folder, and answers from there when the model, the workload, the
     * settings and the machine are the same and the plan passes its checks again. Processes may
     * share the folder. By default there is no cache.
     */
    public Builder cache(Path folder) {
      this.cache = Optional.of(folder);
      return this;
    }

    /** Sets who hears of progress, assumptions and warnings; the last two are in the report too. */
    public Builder progress(Progress listener) {
      this.progress = listener;
      return this;
    }

    /**
     * Returns the optimizer.
     *
     * @throws BadInputException if a setting is out of range, or a template is at fault, or the
     *     cache is not a folder
     */
    public Optimizer build() {
      Goal goal = new Goal(objective, minSpeedup, maxSetup, maxFirstCall, maxMemoryBytes, maxP99);
      Tolerance tolerance = new Tolerance(relativeL2, allclose, mismatchShare, lossy, maxError);
      if (tolerance.lossy().isEmpty() && (maxError.isPresent() || !calibration.calls().isEmpty())) {
        throw new BadInputException(
            "--max-error and --calibration are for lossy plans: add --allow int8");
      }
      Tuning tuning = Tuning.of(KernelFiles.find(kernels, progress::notice), records, strategy);
      Lineup lineup = new Lineup(providers, options, workers, timeout);
      return new Optimizer(
          new Settings(
              device,
              budget,
              tolerance,
              goal,
              Kernels.read(tuning),
              lineup.options(),
              calibration,
              lossyOnlyShown,
              quick),
          lineup,
          cache.map(CacheFolder::new),
          progress,
          freezeInitializers);
    }
  }
}
