package io.lathe.internal.assist;

import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.kernel.workshop.Definitions;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.report.Report;
import io.lathe.internal.select.Preparation;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What {@code lathe ops} and {@code lathe tune} work on.
 *
 * @param device empty for CUDA if it works, and else the CPU
 */
public record TuningTarget(
    Model model, Mix workload, Optional<Device> device, Kernels kernels, Progress progress) {

  public TuningTarget {
    Definitions custom = Definitions.of(model, kernels.templates());
    model = custom.model();
    device = custom.device(device);
  }

  /** Returns the workshop of the device that {@code optimize} would use. */
  public static Workshop workshop(
      Optional<Device> device, List<Provider> providers, Progress progress) {
    if (device.isPresent()) {
      return workshop(device.get());
    }
    try {
      Workshop cuda = workshop(Device.CUDA);
      provider(cuda, providers).checkAvailable();
      return cuda;
    } catch (UnavailableException e) {
      progress.notice("using the CPU, as CUDA is not available: " + e.getMessage());
      return workshop(Device.CPU);
    }
  }

  private static Workshop workshop(Device device) {
    return Workshops.on(device)
        .orElseThrow(
            () ->
                new UnavailableException(
                    "no back end with kernels for %s is on the class path"
                        .formatted(Report.label(device))));
  }

  public static Provider provider(Workshop workshop, List<Provider> providers) {
    return Providers.named(workshop.provider(), providers)
        .orElseThrow(() -> new UnavailableException("there is no provider " + workshop.provider()));
  }

  BuildRequest request(Duration budget, Tuning tuning) {
    return Preparation.unprofiled(SeededNoise.in(model), workload, budget, tuning, progress);
  }

  Workshop.Lowered lower(
      Workshop workshop, BuildRequest request, List<Map<String, Tensor>> samples) {
    progress.step("Lowering", 0, 1);
    return workshop.lower(request.rewritten(), samples, kernels.on(workshop.device()));
  }
}
