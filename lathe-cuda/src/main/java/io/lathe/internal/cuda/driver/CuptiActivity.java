package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** Something that the GPU did, with its times in nanoseconds, as CUPTI records it. */
public record CuptiActivity(Kind kind, String name, long start, long end) {
  /** Work is all that stays on the GPU: a kernel, a fill or a copy within its memory. */
  public enum Kind {
    UPLOAD,
    WORK,
    DOWNLOAD
  }

  // The values of CUpti_ActivityKind and CUpti_ActivityMemcpyKind.
  static final int MEMCPY = 1;
  static final int MEMSET = 2;
  static final int CONCURRENT_KERNEL = 10;
  private static final int HOST_TO_DEVICE = 1;
  private static final int DEVICE_TO_HOST = 2;

  // CUPTI's records grow at their ends, so these offsets serve CUDA 12 and 13.
  private static final long COPY_KIND = 4;
  private static final long START = 16;
  private static final long END = 24;
  private static final long KERNEL_NAME = 104;

  /** Reads a record, unless it is of a kind that another user of CUPTI has asked for. */
  static Optional<CuptiActivity> at(long address) {
    int kind = NativeLibrary.view(address, Integer.BYTES).get(JAVA_INT, 0);
    if (kind != MEMCPY && kind != MEMSET && kind != CONCURRENT_KERNEL) {
      return Optional.empty();
    }
    MemorySegment fields =
        NativeLibrary.view(address, (kind == CONCURRENT_KERNEL ? KERNEL_NAME : END) + Long.BYTES);
    long start = fields.get(JAVA_LONG, START);
    long end = fields.get(JAVA_LONG, END);
    if (kind == CONCURRENT_KERNEL) {
      return Optional.of(
          new CuptiActivity(
              Kind.WORK, NativeLibrary.string(fields.get(JAVA_LONG, KERNEL_NAME)), start, end));
    }
    if (kind == MEMSET) {
      return Optional.of(new CuptiActivity(Kind.WORK, "memset", start, end));
    }
    Kind direction =
        switch (fields.get(JAVA_BYTE, COPY_KIND)) {
          case HOST_TO_DEVICE -> Kind.UPLOAD;
          case DEVICE_TO_HOST -> Kind.DOWNLOAD;
          default -> Kind.WORK;
        };
    return Optional.of(new CuptiActivity(direction, "memcpy", start, end));
  }
}
