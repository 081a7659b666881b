package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.ChosenGpu;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.machine.GpuStack;
import io.lathe.internal.util.LibraryFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks for NVIDIA's software as the back end does, but for each part by itself: so one that is
 * missing hides no other, and a version that does not fit is named.
 */
public final class NvidiaStack implements GpuStack {
  private static final int OLDEST_CUDA = 12;
  private static final int NEWEST_CUDA = 13;
  private static final int OLDEST_CAPABILITY = 75;
  private static final String NEWER_DRIVER = "install driver 580 or later";

  private final Function<String, Optional<NativeLibrary>> loaderPath;
  private final Search search;

  /** What {@link Discovery#load} does. */
  interface Search {
    NativeLibrary load(String title, List<String> files, String remedy);
  }

  public NvidiaStack() {
    this(Discovery::onLoaderPath, Discovery.system()::load);
  }

  NvidiaStack(Function<String, Optional<NativeLibrary>> loaderPath, Search search) {
    this.loaderPath = loaderPath;
    this.search = search;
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
    int cuda = NEWEST_CUDA;
    try {
      Devices devices = new Devices(driver());
      int version = devices.cudaVersion();
      cuda = Math.clamp(version / 1000, OLDEST_CUDA, NEWEST_CUDA);
      findings.add(
          new Finding(
              "driver",
              driverRelease() + "for CUDA " + version / 1000 + "." + version % 1000 / 10,
              where(devices.driver()),
              version / 1000 < OLDEST_CUDA ? "It is too old. Install driver 525 or later." : null));
      findings.addAll(gpus(devices));
    } catch (UnavailableException e) {
      findings.add(Finding.absent(findings.isEmpty() ? "driver" : "GPU", e.getMessage()));
    }
    int usable = cuda;
    findings.add(attempt("NVML", this::management));
    findings.add(attempt("NVRTC", () -> nvrtc(usable)));
    findings.add(attempt("cuBLASLt", () -> cublas(usable)));
    findings.add(attempt("cuDNN", () -> cudnn(usable)));
    return findings;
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
              gpu.capability() < OLDEST_CAPABILITY
                  ? "It is older than sm_75. Use a Turing GPU or a later one, or the CPU."
                  : null));
    }
    return gpus;
  }

  private Finding management() {
    NativeLibrary library = nvml();
    try {
      return new Finding("NVML", new Nvml(library).version(), where(library), null);
    } catch (UnavailableException e) {
      return new Finding("NVML", null, where(library), e.getMessage());
    }
  }

  private Finding nvrtc(int cuda) {
    String remedy = pip(cuda, "nvidia-cuda-nvrtc");
    NativeLibrary library = toolkit("NVRTC", "libnvrtc.so.", List.of("11.2"), cuda, remedy);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment minor = arena.allocate(JAVA_INT);
      int major = (int) library.result("nvrtcVersion", _ -> {}, minor);
      String version = major + "." + minor.get(JAVA_INT, 0);
      return new Finding("NVRTC", version, where(library), mismatch(major, cuda, remedy));
    }
  }

  private Finding cublas(int cuda) {
    String remedy = pip(cuda, "nvidia-cublas");
    NativeLibrary library = toolkit("cuBLASLt", "libcublasLt.so.", List.of("11"), cuda, remedy);
    long version = library.call("cublasLtGetVersion");
    return new Finding(
        "cuBLASLt",
        dotted(version, 10000),
        where(library),
        mismatch((int) (version / 10000), cuda, remedy));
  }

  private Finding cudnn(int cuda) {
    String remedy = "pip install nvidia-cudnn-cu" + cuda;
    NativeLibrary library =
        load("cuDNN 9", List.of("libcudnn.so.9"), List.of("libcudnn.so.8"), remedy);
    long version = library.call("cudnnGetVersion");
    if (version < 90000) {
      return new Finding(
          "cuDNN", dotted(version, 1000), where(library), "Lathe needs cuDNN 9. Run: " + remedy);
    }
    int built = (int) (library.call("cudnnGetCudartVersion") / 1000);
    String problem = mismatch(built, cuda, remedy);
    if (problem == null && find("cuBLASLt", List.of("libcublasLt.so." + built)).isEmpty()) {
      problem =
          "It needs the cuBLASLt of CUDA %s. Run: %s".formatted(built, pip(built, "nvidia-cublas"));
    }
    return new Finding(
        "cuDNN", dotted(version, 10000) + ", for CUDA " + built, where(library), problem);
  }

  private NativeLibrary toolkit(
      String title, String stem, List<String> older, int cuda, String remedy) {
    List<String> usable = cuda == NEWEST_CUDA ? List.of("13", "12") : List.of("12");
    return load(
        title,
        usable.stream().map(stem::concat).toList(),
        Stream.concat(Stream.of("13"), older.stream())
            .filter(version -> !usable.contains(version))
            .map(stem::concat)
            .toList(),
        remedy);
  }

  /** Loads what the back end would; or else a version that it would not, to say so. */
  private NativeLibrary load(String title, List<String> usable, List<String> unfit, String remedy) {
    try {
      return search.load(title, usable, "Run: " + remedy);
    } catch (UnavailableException e) {
      return find(title, unfit).orElseThrow(() -> e);
    }
  }

  private Optional<NativeLibrary> find(String title, List<String> files) {
    try {
      return Optional.of(search.load(title, files, ""));
    } catch (UnavailableException _) {
      return Optional.empty();
    }
  }

  private static @Nullable String mismatch(int built, int cuda, String remedy) {
    if (built > cuda) {
      return "It is for CUDA %s, and the driver is for CUDA %s or older. Either %s, or run: %s"
          .formatted(built, cuda, NEWER_DRIVER, remedy);
    }
    return built < OLDEST_CUDA
        ? "It is for CUDA %s, and Lathe needs 12 or 13. Run: %s".formatted(built, remedy)
        : null;
  }

  private static String pip(int cuda, String wheel) {
    return "pip install " + (cuda == NEWEST_CUDA ? "'" + wheel + "==13.*'" : wheel + "-cu12");
  }

  private static String dotted(long version, int major) {
    return version / major + "." + version % major / 100 + "." + version % 100;
  }

  private static String where(NativeLibrary library) {
    return LibraryFiles.loaded(library.location()).orElse(library.location());
  }

  private static Finding attempt(String name, Supplier<Finding> look) {
    try {
      return look.get();
    } catch (UnavailableException e) {
      return Finding.absent(name, e.getMessage());
    }
  }
}
