package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.machine.ChosenGpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.UUID;

/** What the driver tells of all visible GPUs. Unlike {@link Gpu}, this makes no context on any. */
record Devices(NativeLibrary driver) {
  static final String TOO_OLD = "is older than sm_75. Use a Turing GPU or a later one, or the CPU.";

  private static final int MULTIPROCESSOR_COUNT = 16;
  private static final int CAPABILITY_MAJOR = 75;
  private static final int CAPABILITY_MINOR = 76;

  record Device(String name, int capability, int multiprocessors, long bytes) {
    boolean isTooOld() {
      return capability < 75;
    }
  }

  /** Returns the newest CUDA that the driver supports, as 1000 × major + 10 × minor. */
  int cudaVersion() {
    return (int) query("cuDriverGetVersion");
  }

  int count() {
    check("cuInit", driver.status("cuInit", 0));
    return (int) query("cuDeviceGetCount");
  }

  /** Returns the ordinal of the GPU that an index or a UUID names. */
  int find(String name) {
    int count = count();
    for (int i = 0; i < count; i++) {
      if (name.equals(Integer.toString(i))
          || (name.matches("(?i)(GPU|MIG)-.*") && name.substring(4).equalsIgnoreCase(uuid(i)))) {
        return i;
      }
    }
    throw new UnavailableException(
        "%s is '%s', which names none of the %s visible GPUs. Give an index from 0, or a whole UUID as nvidia-smi -L prints it."
            .formatted(ChosenGpu.PROPERTY, name, count));
  }

  /** Refuses a choice that has changed since the process took the GPU {@code inUse}. */
  void requireChosen(int inUse) {
    if (find(ChosenGpu.name()) != inUse) {
      throw new UnavailableException(
          "%s is '%s', but this process already uses GPU %s. Set it before the first use of a GPU, and start a process for each."
              .formatted(ChosenGpu.PROPERTY, ChosenGpu.name(), inUse));
    }
  }

  private String uuid(int ordinal) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(JAVA_LONG, 2);
      check("cuDeviceGetUuid_v2", driver.status("cuDeviceGetUuid_v2", bytes, handle(ordinal)));
      ByteBuffer halves = bytes.asByteBuffer();
      return new UUID(halves.getLong(), halves.getLong()).toString();
    }
  }

  Device describe(int ordinal) {
    int device = handle(ordinal);
    return new Device(
        text("cuDeviceGetName", device),
        10 * attribute(CAPABILITY_MAJOR, device) + attribute(CAPABILITY_MINOR, device),
        attribute(MULTIPROCESSOR_COUNT, device),
        query("cuDeviceTotalMem_v2", device));
  }

  String busId(int ordinal) {
    return text("cuDeviceGetPCIBusId", handle(ordinal));
  }

  int handle(int ordinal) {
    check("cuInit", driver.status("cuInit", 0));
    return (int) query("cuDeviceGet", ordinal);
  }

  private int attribute(int which, int device) {
    return (int) query("cuDeviceGetAttribute", which, device);
  }

  private String text(String function, int device) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(256);
      check(function, driver.status(function, text, text.byteSize(), device));
      return text.getString(0);
    }
  }

  private long query(String function, Object... arguments) {
    return driver.result(function, status -> check(function, status), arguments);
  }

  private void check(String function, int status) {
    if (status != 0) {
      throw new UnavailableException(
          ("%s failed with error %s (%s). See that nvidia-smi lists a GPU and that"
                  + " CUDA_VISIBLE_DEVICES does not hide it.")
              .formatted(function, status, reason(driver, status)));
    }
  }

  /** Returns the driver's words for a status. */
  static String reason(NativeLibrary driver, int status) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(JAVA_LONG);
      driver.call("cuGetErrorString", status, text);
      return NativeLibrary.string(text.get(JAVA_LONG, 0));
    }
  }
}
