package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.internal.cuda.driver.Discovery.Found;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.util.LibraryFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses, of all copies of NVRTC, cuBLASLt and cuDNN, the first that works with the driver and the
 * GPU. The back end and {@code lathe env} both ask here, and so agree.
 */
public final class CudaLibraries {
  static final int OLDEST_CUDA = 12;
  static final int NEWEST_CUDA = 13;

  private static final List<String> CUDNN_FILES = List.of("libcudnn.so.9", "libcudnn.so.8");
  private static final String CUDNN_CORE = "libcudnn_graph.so.9";

  private final Discovery discovery;
  private final int cuda;
  private final Optional<Gpu> gpu;

  /**
   * Without a GPU, only versions are checked.
   *
   * @param driverVersion the newest CUDA that the driver supports, as 1000 × major + 10 × minor
   */
  CudaLibraries(Discovery discovery, int driverVersion, Optional<Gpu> gpu) {
    this.discovery = discovery;
    this.cuda = Math.clamp(driverVersion / 1000, OLDEST_CUDA, NEWEST_CUDA);
    this.gpu = gpu;
  }

  public static CudaLibraries of(Gpu gpu) {
    return new CudaLibraries(Discovery.system(), gpu.driverVersion(), Optional.of(gpu));
  }

  static CudaLibraries withoutDriver(Discovery discovery) {
    return new CudaLibraries(discovery, 1000 * NEWEST_CUDA, Optional.empty());
  }

  Found nvrtc() {
    return nvrtc(files("libnvrtc.so.", "11.2"));
  }

  private Found nvrtc(List<String> files) {
    String remedy = pip(cuda, "nvidia-cuda-nvrtc");
    return discovery.search(
        "NVRTC",
        files,
        "Install the CUDA toolkit, or run: " + remedy,
        library -> {
          Nvrtc.Version version = Nvrtc.version(library);
          Optional<String> problem =
              mismatch(version.major(), remedy).or(() -> unknownGpu(library, remedy));
          return finding("NVRTC", version.toString(), library, problem);
        });
  }

  private Optional<String> unknownGpu(NativeLibrary nvrtc, String remedy) {
    return gpu.map(Gpu::capability)
        .filter(capability -> architectures(nvrtc).noneMatch(known -> known == capability))
        .map(
            capability ->
                "It does not know sm_%s. Install a newer NVRTC: %s --upgrade"
                    .formatted(capability, remedy));
  }

  private static IntStream architectures(NativeLibrary nvrtc) {
    try (Arena arena = Arena.ofConfined()) {
      int count = (int) nvrtc.result("nvrtcGetNumSupportedArchs", _ -> {});
      MemorySegment known = arena.allocate(JAVA_INT, count);
      nvrtc.call("nvrtcGetSupportedArchs", known);
      return IntStream.of(known.toArray(JAVA_INT));
    }
  }

  public Found cublasLt() {
    return cublasLt(files("libcublasLt.so.", "11"));
  }

  private Found cublasLt(List<String> files) {
    String remedy = pip(cuda, "nvidia-cublas");
    return discovery.search(
        "cuBLASLt",
        files,
        "Install the CUDA toolkit, or run: " + remedy,
        library -> {
          long version = library.call("cublasLtGetVersion");
          Optional<String> problem =
              mismatch((int) (version / 10000), remedy)
                  .or(() -> start(library, LibraryErrors.CUBLAS_LT, "cublasLt", remedy));
          return finding("cuBLASLt", dotted(version), library, problem);
        });
  }

  public Found cudnn() {
    String remedy = "pip install nvidia-cudnn-cu" + cuda;
    return discovery.search(
        "cuDNN", CUDNN_FILES, "Run: " + remedy, library -> examineCudnn(library, remedy));
  }

  /**
   * cuDNN's first call loads its core, which can never be unloaded, and to which every other copy's
   * parts then bind. So where there is a choice, another process reads a copy's version first.
   */
  private Finding examineCudnn(NativeLibrary library, String remedy) {
    Path core = Path.of(library.file()).resolveSibling(CUDNN_CORE);
    Optional<Path> inUse = LibraryFiles.loaded(CUDNN_CORE).map(Path::of);
    if (Files.isRegularFile(core)
        && !inUse.equals(Optional.of(Discovery.real(core)))
        && discovery.copies(CUDNN_FILES.getFirst()).size() > 1) {
      Optional<Finding> unfit =
          CudnnVersion.inAnotherProcess(core)
              .map(version -> judge(library, version, remedy, Optional::empty))
              .filter(finding -> finding.problem() != null)
              .or(() -> inUse.map(other -> displaced(library, other)));
      if (unfit.isPresent()) {
        return unfit.get();
      }
      // The loader would look for the parts on its own path first, and find another copy's.
      Path folder = Objects.requireNonNull(core.getParent());
      Stream.of(CUDNN_CORE, "libcudnn_{engines_*,heuristic}.so.9")
          .flatMap(parts -> LibraryFiles.children(folder, parts).stream())
          .forEach(part -> Discovery.onLoaderPath(part.toString()));
    }
    return judge(
        library,
        CudnnVersion.of(library),
        remedy,
        () -> start(library, LibraryErrors.CUDNN, "cudnn", remedy));
  }

  private static Finding displaced(NativeLibrary library, Path other) {
    String problem =
        "This process has loaded %s and cannot unload it. Remove that copy, or put this one's folder first on LD_LIBRARY_PATH."
            .formatted(other);
    return new Finding("cuDNN", null, library.file(), problem);
  }

  private Finding judge(
      NativeLibrary library,
      CudnnVersion version,
      String remedy,
      Supplier<Optional<String>> start) {
    if (version.own() < 90000) {
      String old = dotted(version.own() / 1000 * 10000 + version.own() % 1000);
      return finding("cuDNN", old, library, Optional.of("Lathe needs cuDNN 9. Run: " + remedy));
    }
    int built = (int) (version.cuda() / 1000);
    Optional<String> problem = mismatch(built, remedy).or(() -> loadCompanions(built)).or(start);
    return finding("cuDNN", dotted(version.own()) + ", for CUDA " + built, library, problem);
  }

  /**
   * cuDNN opens the cuBLASLt and the NVRTC of its own CUDA by bare name, which finds them anywhere
   * once they are loaded. Only the engines that it compiles need NVRTC.
   */
  private Optional<String> loadCompanions(int built) {
    var _ = nvrtc(List.of("libnvrtc.so." + built));
    return cublasLt(List.of("libcublasLt.so." + built)).library().isPresent()
        ? Optional.empty()
        : Optional.of(
            "It needs a working cuBLASLt of CUDA %s. Run: %s"
                .formatted(built, pip(built, "nvidia-cublas")));
  }

  /** Makes a handle, which is when a library first meets the driver and the GPU. */
  private Optional<String> start(
      NativeLibrary library, LibraryErrors errors, String prefix, String remedy) {
    if (gpu.isEmpty()) {
      return Optional.empty();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle = arena.allocate(JAVA_LONG);
      gpu.get().activate();
      int status = library.status(prefix + "Create", handle);
      if (status == 0) {
        library.call(prefix + "Destroy", handle.get(JAVA_LONG, 0));
        return Optional.empty();
      }
      if (errors.kind(status) == CudaException.Kind.OUT_OF_MEMORY) {
        // That is no fault of this copy, and may pass.
        errors.check(library, prefix + "Create", status);
      }
      return Optional.of(
          "It cannot start on this driver and GPU (%s). Update the driver, or run: %s --upgrade"
              .formatted(errors.describe(library, status), remedy));
    }
  }

  /** Returns the files that fit the driver, newest first, then others, to say why they do not. */
  private List<String> files(String stem, String older) {
    return Stream.of("" + cuda, "" + OLDEST_CUDA, "" + NEWEST_CUDA, older)
        .distinct()
        .map(stem::concat)
        .toList();
  }

  private Optional<String> mismatch(int built, String remedy) {
    if (built > cuda) {
      return Optional.of(
          "It is for CUDA %s, and the driver is for CUDA %s or older. Either install driver 580 or later, or run: %s"
              .formatted(built, cuda, remedy));
    }
    return built < OLDEST_CUDA
        ? Optional.of(
            "It is for CUDA %s, and Lathe needs 12 or 13. Run: %s".formatted(built, remedy))
        : Optional.empty();
  }

  private static Finding finding(
      String name, String version, NativeLibrary library, Optional<String> problem) {
    return new Finding(name, version, library.file(), problem.orElse(null));
  }

  private static String pip(int cuda, String wheel) {
    return "pip install " + (cuda == NEWEST_CUDA ? "'" + wheel + "==13.*'" : wheel + "-cu12");
  }

  /** Writes out a version that cuBLASLt or cuDNN gives as one number. */
  public static String dotted(long version) {
    return version / 10000 + "." + version / 100 % 100 + "." + version % 100;
  }
}
