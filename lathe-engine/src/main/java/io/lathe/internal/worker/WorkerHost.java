package io.lathe.internal.worker;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.bundle.Preloading;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.LocalMeter;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.OffHeapGarbage;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.util.Background;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Holds one provider and its candidate in a worker, and does what each request asks. */
final class WorkerHost {

  private final Progress progress;
  private final Map<Integer, Map<String, Tensor>> timedInputs = new HashMap<>();
  private final OffHeapGarbage garbage = new OffHeapGarbage();
  private final WorkerCalls calls = new WorkerCalls();
  private @Nullable Provider provider;
  private @Nullable Built built;

  private record Built(
      Candidate candidate, Plan plan, Meter meter, List<Map<String, Tensor>> samples) {}

  WorkerHost(Progress progress) {
    this.progress = progress;
  }

  Object answer(WorkerRequest request) throws IOException, ReflectiveOperationException {
    return switch (request) {
      case WorkerRequest.Adopt adopt -> adopt(adopt);
      case WorkerRequest.Check() -> {
        // Workers start together, but build in turn.
        try (var _ = provider() instanceof Preloading early ? early.preload() : new Background()) {
          provider().checkAvailable();
        }
        yield new Reply.Done();
      }
      case WorkerRequest.TakeProfile(var model, var inputs) ->
          new Reply.Profiled(provider().profile(model, inputs, progress));
      case WorkerRequest.Build build -> build(build);
      case WorkerRequest.Open(String folder) -> open(Path.of(folder));
      case WorkerRequest.Run run -> {
        garbage.collect();
        yield calls.run(built().plan(), built().meter(), run);
      }
      case WorkerRequest.Time time -> time(time);
      case WorkerRequest.ReadMemory() -> built().meter().memory();
      case WorkerRequest.Save(String folder) -> {
        built().candidate().save(Path.of(folder));
        yield new Reply.Done();
      }
      case WorkerRequest.Rehearse(String folder) -> {
        OpenOptions options =
            OpenOptions.defaults().withProgress(Progress.NONE).withTrustedKernels(true);
        try (Plan opened = provider().open(Path.of(folder), options)) {
          built().samples().forEach(sample -> opened.run(sample).close());
        }
        yield new Reply.Done();
      }
      case WorkerRequest.Close() -> {
        calls.close();
        built().plan().close();
        yield new Reply.Done();
      }
    };
  }

  private String adopt(WorkerRequest.Adopt adopt) throws ReflectiveOperationException {
    adopt.properties().forEach(System.getProperties()::putIfAbsent);
    Provider made =
        Class.forName(adopt.type()).asSubclass(Provider.class).getConstructor().newInstance();
    provider = adopt.options().isEmpty() ? made : made.withOptions(adopt.options());
    return provider().name();
  }

  private Reply.Built build(WorkerRequest.Build build) {
    BuildInputs given =
        new BuildInputs(
            build.original(),
            build.rewritten(),
            build.samples(),
            build.profile(),
            build.budget(),
            progress,
            build.tuning(),
            build.allowance(),
            build.spread());
    Function<Plan, Meter> metering = LocalMeter.start(Clock.SYSTEM);
    return hold(
        requireNonNull(provider().build(given), "it built nothing"), metering, build.samples());
  }

  private Reply.Built open(Path folder) throws IOException {
    Function<Plan, Meter> metering = LocalMeter.start(Clock.SYSTEM);
    Plan plan = SavedCandidate.openPlan(provider(), folder, Progress.NONE);
    return hold(new SavedCandidate(plan, Map.of(), Map.of(), List.of()), metering, List.of());
  }

  private Reply.Built hold(
      Candidate candidate, Function<Plan, Meter> metering, List<Map<String, Tensor>> samples) {
    Plan plan = candidate.plan();
    Meter meter = metering.apply(plan);
    built = new Built(candidate, plan, meter, samples);
    return new Reply.Built(
        plan.signature(), candidate.configuration(), candidate.placements(), meter.setupSeconds());
  }

  private Reply.Timed time(WorkerRequest.Time time) {
    if (time.inputs() != null) {
      timedInputs.put(time.key(), time.inputs());
    }
    Map<String, Tensor> inputs = requireNonNull(timedInputs.get(time.key()));
    List<Double> millis = built().meter().time(inputs, time.block());
    garbage.collect();
    return new Reply.Timed(millis);
  }

  private Provider provider() {
    return requireNonNull(provider);
  }

  private Built built() {
    return requireNonNull(built);
  }
}
