package io.lathe.internal.verify;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.select.Settings;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** A provider that edits whatever model it is given, and runs the result on the reference. */
record Edited(String name, Precision precision, UnaryOperator<OnnxModel> edit) implements Provider {
  private record Built(Plan plan) implements Candidate {
    @Override
    public void save(Path folder) {}
  }

  /** Each call seems to take a second, so that races are short. */
  private static final class Seconds implements Clock {
    private long nanos;

    @Override
    public long nanos() {
      nanos += 1_000_000_000;
      return nanos;
    }

    @Override
    public void awaitIdle() {}
  }

  /** Runs the real pipeline, on seeded inputs if the sample is empty. */
  static Report race(Model model, Map<String, Tensor> sample, Provider... providers) {
    Settings settings =
        new Settings(Optional.of(Device.CPU), Duration.ZERO, Tolerance.DEFAULT, Goal.NONE);
    Pipeline.Outcome outcome =
        new Pipeline(settings, List.of(providers), Progress.NONE, new Seconds())
            .run(model, model, Mix.of(new CaseSpec("c", 1, sample, Map.of())));
    outcome.winner().plan().close();
    return outcome.report();
  }

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Candidate build(BuildRequest request) {
    return new Built(Reference.open(Model.of(edit.apply(request.original().onnx()))));
  }

  @Override
  public Plan open(Path folder, Progress progress) {
    throw new UnsupportedOperationException("it saves nothing");
  }
}
