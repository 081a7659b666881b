package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.ChosenGpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The GPU of this process, through the driver API and the primary context. */
public final class Gpu {
  private static final int OLDEST_DRIVER = 12000;
  private static final int OUT_OF_MEMORY = 2;
  private static final int INVALID_CONTEXT = 201;
  private static final int SHARED_MEMORY_PER_BLOCK_OPT_IN = 97;

  private static final Once<Gpu> INSTANCE = new Once<>(() -> open(driver()));

  private final NativeLibrary driver;
  private final Devices devices;
  private final int ordinal;
  private final Devices.Device properties;
  private final long context;
  private final long usedAtStart;

  private Gpu(NativeLibrary driver) {
    this.driver = driver;
    this.devices = new Devices(driver);
    this.ordinal = devices.find(ChosenGpu.name());
    this.properties = devices.describe(ordinal);
    this.context = query("cuDevicePrimaryCtxRetain", devices.handle(ordinal));
    this.usedAtStart = usedBytes();
  }

  /**
   * Returns the GPU.
   *
   * @throws UnavailableException naming what is missing and the remedy
   */
  public static Gpu get() {
    return INSTANCE.get();
  }

  /**
   * Checks that there is a driver, without starting it.
   *
   * @throws UnavailableException naming the remedy
   */
  public static void checkDriver() {
    var _ = driver();
  }

  private static NativeLibrary driver() {
    return Discovery.onLoaderPath("libcuda.so.1")
        .orElseThrow(
            () ->
                new UnavailableException(
                    "NVIDIA's driver (libcuda.so.1) was not found. Install driver 525 or later"
                        + " on Linux; in a container, pass the GPU in (docker run --gpus all)."));
  }

  static Gpu open(NativeLibrary driver) {
    Gpu gpu;
    try {
      check(driver, "cuInit", driver.status("cuInit", 0));
      gpu = new Gpu(driver);
    } catch (CudaException e) {
      throw new UnavailableException(
          "NVIDIA's driver offers no usable GPU ("
              + e.getMessage()
              + "). See that nvidia-smi lists one and that CUDA_VISIBLE_DEVICES does not hide it.",
          e);
    }
    if (gpu.driverVersion() < OLDEST_DRIVER) {
      throw new UnavailableException(
          "NVIDIA's driver is older than CUDA 12. Install driver 525 or later.");
    }
    if (gpu.properties.isTooOld()) {
      throw new UnavailableException(gpu.name() + " " + Devices.TOO_OLD);
    }
    return gpu;
  }

  /**
   * Checks that this is still the GPU that the user names.
   *
   * @throws UnavailableException if not
   */
  public void checkChosen() {
    devices.requireChosen(ordinal);
  }

  public String name() {
    return properties.name();
  }

  /** Returns the newest CUDA that the driver supports, as 1000 × major + 10 × minor. */
  public int driverVersion() {
    return devices.cudaVersion();
  }

  /** Returns the major versions of CUDA whose libraries work with this driver, newest first. */
  public List<Integer> cudaVersions() {
    return driverVersion() >= 13000 ? List.of(13, 12) : List.of(12);
  }

  public int capability() {
    return properties.capability();
  }

  public int multiprocessors() {
    return properties.multiprocessors();
  }

  public int sharedBytesPerBlock() {
    return (int)
        query("cuDeviceGetAttribute", SHARED_MEMORY_PER_BLOCK_OPT_IN, devices.handle(ordinal));
  }

  /** Whether a kernel in a graph can start before the one that it follows has finished. */
  public boolean overlapsKernels() {
    return capability() >= 90 && driverVersion() >= 12030;
  }

  /** Returns the bytes in use on the device, by all processes. */
  public long usedBytes() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment total = arena.allocate(JAVA_LONG);
      long free = create("cuMemGetInfo_v2", total);
      return total.get(JAVA_LONG, 0) - free;
    }
  }

  /** Returns by how much {@link #usedBytes} has grown since the context was created. */
  public long grownBytes() {
    return usedBytes() - usedAtStart;
  }

  /**
   * Makes the context current. Every call needs this anew: a virtual thread may have moved to
   * another carrier since the last.
   */
  public void activate() {
    check(driver, "cuCtxSetCurrent", driver.status("cuCtxSetCurrent", context));
  }

  boolean has(String function) {
    return driver.has(function);
  }

  void call(String function, Object... arguments) {
    check(driver, function, inContext(function, arguments));
  }

  /** Calls a function whose first parameter receives its result. */
  long create(String function, Object... arguments) {
    return NativeLibrary.receiving(all -> call(function, all), arguments);
  }

  private int inContext(String function, Object[] arguments) {
    activate();
    int status = driver.status(function, arguments);
    if (status == INVALID_CONTEXT) {
      // Linking a function on its first use can block, and move a virtual thread once more.
      activate();
      status = driver.status(function, arguments);
    }
    return status;
  }

  /** Frees something. An error is left to the next call, which will meet it too. */
  void release(String function, long handle) {
    if (driver.status("cuCtxSetCurrent", context) == 0) {
      driver.call(function, handle);
    }
  }

  private long query(String function, Object... arguments) {
    return driver.result(function, status -> check(driver, function, status), arguments);
  }

  private static void check(NativeLibrary driver, String function, int status) {
    if (status == OUT_OF_MEMORY) {
      throw new CudaException(
          "out of memory in " + function + ": use a smaller batch, or free memory on the GPU",
          CudaException.Kind.OUT_OF_MEMORY);
    }
    if (status != 0) {
      throw new CudaException(
          function + " failed with error " + status + ": " + Devices.reason(driver, status));
    }
  }
}
