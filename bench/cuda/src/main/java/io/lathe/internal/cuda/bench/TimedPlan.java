package io.lathe.internal.cuda.bench;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;

/**
 * A provider's plan, which times one device-resident call when asked. {@link BuildComparison} also
 * links this class against another build, so it uses only what both have.
 */
public final class TimedPlan implements DoubleSupplier, AutoCloseable {
  private final DevicePlan plan;
  private final ResidentCall call;
  private final CudaStream stream = new CudaStream(Gpu.get());
  private final CudaEvent begin = CudaEvent.forTiming(Gpu.get());
  private final CudaEvent end = CudaEvent.forTiming(Gpu.get());

  /**
   * Opens the plan in a folder. If there is no such folder, it first tunes one and saves it there.
   */
  public TimedPlan(Provider provider, Path model, Path inputs, Duration budget, Path folder)
      throws IOException {
    Map<String, Tensor> sample = Npz.read(inputs).asMap();
    if (!Files.exists(folder)) {
      Model original = Model.read(model);
      Model rewritten = Model.of(new Rewriter(new OrtEvaluator()).rewrite(original.onnx()).model());
      Candidate tuned =
          provider.build(
              new BuildInputs(
                  original,
                  rewritten,
                  List.of(sample),
                  new Profile("", List.of()),
                  budget,
                  Progress.NONE,
                  Tuning.DEFAULT));
      tuned.plan().close();
      tuned.save(Files.createDirectories(folder));
    }
    this.plan = (DevicePlan) provider.open(folder, Progress.NONE);
    this.call = new ResidentCall(Gpu.get(), plan, sample);
  }

  /** Returns the milliseconds of one call. */
  @Override
  public double getAsDouble() {
    begin.record(stream.handle());
    call.enqueue(stream.handle());
    end.record(stream.handle());
    return end.millisSince(begin);
  }

  @Override
  public void close() {
    plan.close();
    call.close();
    begin.close();
    end.close();
    stream.close();
  }
}
