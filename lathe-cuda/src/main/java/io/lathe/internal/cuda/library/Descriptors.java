package io.lathe.internal.cuda.library;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** Owns descriptors of cuDNN's graph API, which refer to each other and so go together. */
final class Descriptors implements AutoCloseable {
  /** Values of cudnnBackendDescriptorType_t. */
  enum Kind {
    POINTWISE(0),
    CONVOLUTION(1),
    ENGINE(2),
    ENGINE_CONFIG(3),
    HEURISTICS(4),
    PLAN(5),
    KNOB_CHOICE(7),
    CONVOLUTION_OPERATION(10),
    POINTWISE_OPERATION(13),
    OPERATION_GRAPH(15),
    VARIANT_PACK(16),
    TENSOR(17);

    private final int code;

    Kind(int code) {
      this.code = code;
    }
  }

  private final Cudnn cudnn = Cudnn.get();
  private final List<Long> owned = new ArrayList<>();

  /** A descriptor that is still being filled in. */
  final class Draft {
    private final long handle;

    private Draft(long handle) {
      this.handle = handle;
    }

    /** Sets an attribute; a float or double is given by its bits. */
    Draft set(CudnnField key, long... values) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment packed = arena.allocate(JAVA_LONG, values.length + 1);
        for (int i = 0; i < values.length; i++) {
          MemorySegment.copy(
              MemorySegment.ofArray(values), i * 8L, packed, i * key.type.bytes, key.type.bytes);
        }
        cudnn.call(
            "cudnnBackendSetAttribute", handle, key.code, key.type.code, values.length, packed);
      }
      return this;
    }

    Draft set(CudnnField key, byte[] text) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment terminated =
            arena.allocate(text.length + 1L).copyFrom(MemorySegment.ofArray(text));
        cudnn.call(
            "cudnnBackendSetAttribute", handle, key.code, key.type.code, text.length, terminated);
      }
      return this;
    }

    long finish() {
      cudnn.call("cudnnBackendFinalize", handle);
      return handle;
    }
  }

  int count() {
    return owned.size();
  }

  Draft create(Kind kind) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      cudnn.call("cudnnBackendCreateDescriptor", kind.code, result);
      owned.add(result.get(JAVA_LONG, 0));
      return new Draft(owned.getLast());
    }
  }

  /** Returns up to {@code limit} numbers from an attribute. */
  long[] numbers(long descriptor, CudnnField key, int limit) {
    return get(descriptor, key, new long[limit]);
  }

  /** Returns up to {@code limit} descriptors from an attribute. */
  long[] children(long descriptor, CudnnField key, Kind kind, int limit) {
    return get(descriptor, key, LongStream.range(0, limit).map(_ -> create(kind).handle).toArray());
  }

  byte[] text(long descriptor, CudnnField key) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_LONG);
      cudnn.call("cudnnBackendGetAttribute", descriptor, key.code, key.type.code, 0, count, 0);
      MemorySegment text = arena.allocate(count.get(JAVA_LONG, 0));
      cudnn.call(
          "cudnnBackendGetAttribute",
          descriptor,
          key.code,
          key.type.code,
          text.byteSize(),
          count,
          text);
      return text.toArray(JAVA_BYTE);
    }
  }

  private long[] get(long descriptor, CudnnField key, long[] slots) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment packed = arena.allocateFrom(JAVA_LONG, slots);
      MemorySegment count = arena.allocate(JAVA_LONG);
      cudnn.call(
          "cudnnBackendGetAttribute",
          descriptor,
          key.code,
          key.type.code,
          slots.length,
          count,
          packed);
      long[] values = new long[slots.length];
      for (int i = 0; i < values.length; i++) {
        MemorySegment.copy(
            packed, i * key.type.bytes, MemorySegment.ofArray(values), i * 8L, key.type.bytes);
      }
      return Arrays.copyOf(values, (int) Math.min(count.get(JAVA_LONG, 0), slots.length));
    }
  }

  @Override
  public void close() {
    owned.reversed().forEach(handle -> cudnn.call("cudnnBackendDestroyDescriptor", handle));
    owned.clear();
  }
}
