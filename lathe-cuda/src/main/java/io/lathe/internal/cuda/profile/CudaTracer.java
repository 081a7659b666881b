package io.lathe.internal.cuda.profile;

import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.cuda.SavedPlanTracer;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.TracedCalls;
import io.lathe.internal.trace.Tracer;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Records a saved CUDA plan: real calls first, as its provider opens it, and then its kernels. */
public final class CudaTracer implements Tracer {
  private final Supplier<Cupti> cupti;

  public CudaTracer() {
    this(Cupti::get);
  }

  public CudaTracer(Supplier<Cupti> cupti) {
    this.cupti = cupti;
  }

  @Override
  public boolean traces(Provider provider) {
    return provider instanceof CudaProvider;
  }

  @Override
  public Recording record(Provider provider, Path folder, boolean trusted, Tracer.Request request)
      throws IOException {
    Map<String, Tensor> inputs = request.inputs();
    List<String> notes = new ArrayList<>();
    List<Double> calls;
    Double resident = null;
    Long held = null;
    request.progress().step("Timing real calls", 0, 1);
    try (Plan plan =
        provider.open(
            folder,
            OpenOptions.defaults().withProgress(request.progress()).withTrustedKernels(trusted))) {
      calls = TracedCalls.time(() -> plan.run(inputs).close(), request.time().dividedBy(4));
      if (plan instanceof SlicingPlan onGpu) {
        held = onGpu.deviceBytes();
        resident = resident(onGpu, inputs, request.time().dividedBy(4)).orElse(null);
        int slices = onGpu.slices(Schedule.shapes(inputs));
        if (slices > 1) {
          notes.add(
              "A real call runs in %s slices, whose copies overlap the kernels. The traced call is in one piece, as one on device tensors is."
                  .formatted(slices));
        }
      }
    }
    request.progress().step("Tracing kernels", 0, 1);
    SavedPlanTracer.Result traced =
        new SavedPlanTracer((CudaProvider) provider, cupti)
            .trace(folder, trusted, request, resident != null);
    notes.addAll(traced.notes());
    return new Recording(traced.timeline(), calls, resident, traced.weightBytes(), held, notes);
  }

  /**
   * Returns the median call on device tensors, by the host's clock, unless the shapes fall back.
   */
  private static Optional<Double> resident(
      SlicingPlan plan, Map<String, Tensor> inputs, Duration time) {
    if (!plan.supports(inputs)) {
      return Optional.empty();
    }
    try (CudaStream stream = new CudaStream(Gpu.get());
        ResidentCall call = new ResidentCall(Gpu.get(), plan, inputs)) {
      return Optional.of(
          Quantiles.median(
              TracedCalls.time(
                  () -> {
                    call.enqueue(stream.handle());
                    stream.synchronize();
                  },
                  time)));
    }
  }
}
