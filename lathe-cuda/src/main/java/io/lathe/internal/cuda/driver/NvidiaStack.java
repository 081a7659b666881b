package io.lathe.internal.cuda.driver;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.ChosenGpu;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.machine.GpuStack;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Looks for NVIDIA's software as the back end does, but for each part by itself: so one that is
 * missing hides no other, and a version that does not fit is named.
 */
public final class NvidiaStack implements GpuStack {
  private final Function<String, Optional<NativeLibrary>> loaderPath;
  private final Discovery discovery;

  public NvidiaStack() {
    this(Discovery::onLoaderPath, Discovery.system());
  }

  NvidiaStack(Function<String, Optional<NativeLibrary>> loaderPath, Discovery discovery) {
    this.loaderPath = loaderPath;
    this.discovery = discovery;
  }

  @Override
  public GpuSensor sensor() {
    Nvml nvml = new Nvml(nvml());
    Devices devices = new Devices(driver());
    return nvml.sensor(devices.busId(devices.find(ChosenGpu.name())));
  }

  @Override
  public List<Finding> survey() {
    List<Finding> findings = new ArrayList<>();
    CudaLibraries toolkit = CudaLibraries.withoutDriver(discovery);
    try {
      Devices devices = new Devices(driver());
      int version = devices.cudaVersion();
      toolkit = new CudaLibraries(discovery, version, usableGpu());
      findings.add(
          new Finding(
              "driver",
              driverRelease() + "for CUDA " + version / 1000 + "." + version % 1000 / 10,
              devices.driver().file(),
              version / 1000 < CudaLibraries.OLDEST_CUDA
                  ? "It is too old. Install driver 525 or later."
                  : null));
      findings.addAll(gpus(devices));
    } catch (UnavailableException e) {
      findings.add(Finding.absent(findings.isEmpty() ? "driver" : "GPU", e.getMessage()));
    }
    findings.add(attempt("NVML", this::management));
    findings.addAll(libraries(toolkit));
    return findings;
  }

  private static List<Finding> libraries(CudaLibraries toolkit) {
    return List.of(
        attempt("NVRTC", () -> toolkit.nvrtc().finding()),
        attempt("cuBLASLt", () -> toolkit.cublasLt().finding()),
        attempt("cuDNN", () -> toolkit.cudnn().finding()));
  }

  private Optional<Gpu> usableGpu() {
    try {
      return Optional.of(Gpu.open(driver()));
    } catch (UnavailableException _) {
      // The findings of the driver, the GPUs and the providers say why.
      return Optional.empty();
    }
  }

  private NativeLibrary driver() {
    return required(
        "libcuda.so.1",
        "Install driver 525 or later on Linux; in a container, pass the GPU in (docker run --gpus"
            + " all).");
  }

  private NativeLibrary nvml() {
    return required(
        Nvml.FILE,
        "It comes with the driver, and only the GPU's power and utilisation need it. In a container,"
            + " add utility to NVIDIA_DRIVER_CAPABILITIES.");
  }

  private NativeLibrary required(String file, String remedy) {
    return loaderPath
        .apply(file)
        .orElseThrow(
            () -> new UnavailableException(file + " is not on the loader's path. " + remedy));
  }

  private String driverRelease() {
    try {
      return new Nvml(nvml()).driverVersion() + ", ";
    } catch (UnavailableException _) {
      // NVML's own finding says why.
      return "";
    }
  }

  private static List<Finding> gpus(Devices devices) {
    List<Finding> gpus = new ArrayList<>();
    int count = devices.count();
    int chosen = devices.find(ChosenGpu.name());
    for (int i = 0; i < count; i++) {
      Devices.Device gpu = devices.describe(i);
      gpus.add(
          new Finding(
              "GPU " + i,
              "%s, sm_%s, %s multiprocessors, %s MiB%s"
                  .formatted(
                      gpu.name(),
                      gpu.capability(),
                      gpu.multiprocessors(),
                      gpu.bytes() >> 20,
                      i == chosen && count > 1 ? "; Lathe uses this one" : ""),
              null,
              gpu.isTooOld() ? "It " + Devices.TOO_OLD : null));
    }
    return gpus;
  }

  private Finding management() {
    NativeLibrary library = nvml();
    try {
      return new Finding("NVML", new Nvml(library).version(), library.file(), null);
    } catch (UnavailableException e) {
      return new Finding("NVML", null, library.file(), e.getMessage());
    }
  }

  private static Finding attempt(String name, Supplier<Finding> look) {
    try {
      return look.get();
    } catch (UnavailableException | CudaException e) {
      return Finding.absent(name, e.getMessage());
    }
  }
}
