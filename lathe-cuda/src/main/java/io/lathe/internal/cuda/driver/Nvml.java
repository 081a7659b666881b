package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.GpuSensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** NVIDIA's management library, which comes with the driver. Lathe only reads from it. */
final class Nvml {
  static final String FILE = "libnvidia-ml.so.1";

  private static final int DRIVER_NOT_LOADED = 9;
  private static final int VERSION_MISMATCH = 18;
  private static final int VERSION_BYTES = 80;

  /** That of {@code nvmlMemory_t}: total, free and used, which is the largest result here. */
  private static final int RESULT_BYTES = 24;

  private final NativeLibrary library;

  /**
   * Starts the library, for the life of the process.
   *
   * @throws UnavailableException naming the cause and the remedy
   */
  Nvml(NativeLibrary library) {
    this.library = library;
    check("nvmlInit_v2", library.status("nvmlInit_v2"));
  }

  String driverVersion() {
    return text("nvmlSystemGetDriverVersion");
  }

  String version() {
    return text("nvmlSystemGetNVMLVersion");
  }

  /** Finds a GPU by its place on the bus, since NVML does not number GPUs as CUDA does. */
  GpuSensor sensor(String busId) {
    long device = device(busId);
    return () ->
        new GpuSensor.Reading(
            read("nvmlDeviceGetUtilizationRates", device, rates -> unsigned(rates) / 100.0),
            read("nvmlDeviceGetPowerUsage", device, milliwatts -> unsigned(milliwatts) / 1e3),
            read(
                "nvmlDeviceGetTotalEnergyConsumption",
                device,
                millijoules -> millijoules.get(JAVA_LONG, 0) / 1e3),
            read("nvmlDeviceGetMemoryInfo", device, memory -> memory.getAtIndex(JAVA_LONG, 2)));
  }

  private long device(String busId) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle = arena.allocate(JAVA_LONG);
      String function = "nvmlDeviceGetHandleByPciBusId_v2";
      int status = library.status(function, arena.allocateFrom(busId), handle);
      // A sandbox may hide the bus. With one GPU there is no doubt which is meant.
      if (status != 0 && count() == 1) {
        function = "nvmlDeviceGetHandleByIndex_v2";
        status = library.status(function, 0, handle);
      }
      check(function, status);
      return handle.get(JAVA_LONG, 0);
    }
  }

  private int count() {
    return (int) library.result("nvmlDeviceGetCount_v2", s -> check("nvmlDeviceGetCount_v2", s));
  }

  /** Returns null for what this GPU or this version does not give. */
  private <T> @Nullable T read(String function, long device, Function<MemorySegment, T> figure) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(RESULT_BYTES, Long.BYTES);
      return library.has(function) && library.status(function, device, result) == 0
          ? figure.apply(result)
          : null;
    }
  }

  private static long unsigned(MemorySegment result) {
    return Integer.toUnsignedLong(result.get(JAVA_INT, 0));
  }

  private String text(String function) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(VERSION_BYTES);
      check(function, library.status(function, text, VERSION_BYTES));
      return text.getString(0);
    }
  }

  private void check(String function, int status) {
    if (status != 0) {
      String remedy =
          switch (status) {
            case DRIVER_NOT_LOADED -> "Load NVIDIA's kernel module, or pass the GPU in.";
            case VERSION_MISMATCH ->
                "The driver's libraries and its kernel module differ: reboot after an upgrade.";
            default -> "See whether nvidia-smi works.";
          };
      throw new UnavailableException(
          "%s failed (%s). %s"
              .formatted(function, library.text("nvmlErrorString", status), remedy));
    }
  }
}
