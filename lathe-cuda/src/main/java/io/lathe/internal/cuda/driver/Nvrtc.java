package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;

/** NVIDIA's run-time compiler. It needs no GPU, and compiles on many threads at once. */
public final class Nvrtc {
  private static final int INVALID_OPTION = 5;
  private static final Once<Nvrtc> INSTANCE = new Once<>(Nvrtc::load);

  private final NativeLibrary library;
  private final Compilations compilations = new Compilations();

  private Nvrtc(NativeLibrary library) {
    this.library = library;
  }

  /**
   * Returns the compiler.
   *
   * @throws UnavailableException naming the library and the remedy
   */
  public static Nvrtc get() {
    return INSTANCE.get();
  }

  private static Nvrtc load() {
    CudaLibraries toolkit;
    try {
      toolkit = CudaLibraries.of(Gpu.get());
    } catch (UnavailableException noGpu) {
      toolkit = CudaLibraries.withoutDriver(Discovery.system());
    }
    return new Nvrtc(toolkit.nvrtc().require());
  }

  record Version(int major, int minor) {
    @Override
    public String toString() {
      return major + "." + minor;
    }
  }

  public String version() {
    return version(library).toString();
  }

  static Version version(NativeLibrary library) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment minor = arena.allocate(JAVA_INT);
      int major = (int) library.result("nvrtcVersion", _ -> {}, minor);
      return new Version(major, minor.get(JAVA_INT, 0));
    }
  }

  /**
   * Returns machine code for an architecture such as {@code sm_90}, or PTX for one such as {@code
   * compute_75}.
   */
  public byte[] compile(String source, SortedMap<String, String> headers, String architecture) {
    return compilations.run(() -> translate(source, headers, architecture));
  }

  private byte[] translate(String source, SortedMap<String, String> headers, String architecture) {
    try (Arena arena = Arena.ofConfined()) {
      long program =
          library.result(
              "nvrtcCreateProgram",
              this::check,
              arena.allocateFrom(source),
              arena.allocateFrom("preamble.cu"),
              headers.size(),
              strings(arena, headers.values()),
              strings(arena, headers.keySet()));
      try {
        List<String> options =
            List.of("--gpu-architecture=" + architecture, "--std=c++17", "--disable-warnings");
        int status =
            library.status("nvrtcCompileProgram", program, options.size(), strings(arena, options));
        if (status == INVALID_OPTION) {
          throw new UnavailableException(
              "NVRTC " + version() + " does not know " + architecture + ". Install a newer NVRTC.");
        }
        if (status != 0) {
          String log = fetch(arena, program, "nvrtcGetProgramLog").getString(0);
          throw new CudaException("NVRTC could not compile a kernel:\n" + log.strip());
        }
        String getter = architecture.startsWith("compute_") ? "nvrtcGetPTX" : "nvrtcGetCUBIN";
        return fetch(arena, program, getter).toArray(JAVA_BYTE);
      } finally {
        library.call("nvrtcDestroyProgram", arena.allocateFrom(JAVA_LONG, program));
      }
    }
  }

  private MemorySegment fetch(Arena arena, long program, String getter) {
    MemorySegment size = arena.allocate(JAVA_LONG);
    check(library.status(getter + "Size", program, size));
    MemorySegment bytes = arena.allocate(Math.max(size.get(JAVA_LONG, 0), 1));
    check(library.status(getter, program, bytes));
    return bytes;
  }

  private static MemorySegment strings(Arena arena, Collection<String> values) {
    return arena.allocateFrom(
        JAVA_LONG, values.stream().mapToLong(text -> arena.allocateFrom(text).address()).toArray());
  }

  private void check(int status) {
    if (status != 0) {
      throw new CudaException("NVRTC failed: " + library.text("nvrtcGetErrorString", status));
    }
  }
}
