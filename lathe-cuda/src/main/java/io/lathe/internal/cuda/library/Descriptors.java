package io.lathe.internal.cuda.library;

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

  /** Values of cudnnBackendAttributeType_t, with the bytes that an element takes. */
  enum Type {
    HANDLE(0, 8),
    DATA_TYPE(1, 4),
    BOOLEAN(2, 1),
    INT64(3, 8),
    FLOAT(4, 4),
    DOUBLE(5, 8),
    POINTER(6, 8),
    CONVOLUTION_MODE(7, 4),
    HEURISTICS_MODE(8, 4),
    KNOB_TYPE(9, 4),
    NAN_PROPAGATION(10, 4),
    NUMERICAL_NOTE(11, 4),
    POINTWISE_MODE(14, 4),
    DESCRIPTOR(15, 8),
    BEHAVIOR_NOTE(19, 4);

    private final int code;
    private final long bytes;

    Type(int code, int bytes) {
      this.code = code;
      this.bytes = bytes;
    }
  }

  /** Values of cudnnBackendAttributeName_t, with the type of each. */
  enum Key {
    POINTWISE_MODE(0, Type.POINTWISE_MODE),
    POINTWISE_PRECISION(1, Type.DATA_TYPE),
    POINTWISE_NAN(2, Type.NAN_PROPAGATION),
    POINTWISE_LOWER_CLIP(3, Type.DOUBLE),
    POINTWISE_UPPER_CLIP(4, Type.DOUBLE),
    CONVOLUTION_PRECISION(100, Type.DATA_TYPE),
    CONVOLUTION_MODE(101, Type.CONVOLUTION_MODE),
    CONVOLUTION_DILATIONS(102, Type.INT64),
    CONVOLUTION_STRIDES(103, Type.INT64),
    CONVOLUTION_PADS_END(104, Type.INT64),
    CONVOLUTION_PADS_BEGIN(105, Type.INT64),
    CONVOLUTION_SPATIAL_AXES(106, Type.INT64),
    HEURISTICS_MODE(200, Type.HEURISTICS_MODE),
    HEURISTICS_GRAPH(201, Type.DESCRIPTOR),
    HEURISTICS_RESULTS(202, Type.DESCRIPTOR),
    CONFIG_ENGINE(300, Type.DESCRIPTOR),
    CONFIG_KNOBS(302, Type.DESCRIPTOR),
    PLAN_HANDLE(400, Type.HANDLE),
    PLAN_CONFIG(401, Type.DESCRIPTOR),
    PLAN_WORKSPACE(402, Type.INT64),
    KNOB_TYPE(600, Type.KNOB_TYPE),
    KNOB_VALUE(601, Type.INT64),
    FORWARD_ALPHA(700, Type.FLOAT),
    FORWARD_BETA(701, Type.FLOAT),
    FORWARD_CONVOLUTION(702, Type.DESCRIPTOR),
    FORWARD_W(703, Type.DESCRIPTOR),
    FORWARD_X(704, Type.DESCRIPTOR),
    FORWARD_Y(705, Type.DESCRIPTOR),
    OPERATION_POINTWISE(750, Type.DESCRIPTOR),
    OPERATION_X(751, Type.DESCRIPTOR),
    OPERATION_B(752, Type.DESCRIPTOR),
    OPERATION_Y(753, Type.DESCRIPTOR),
    GRAPH_HANDLE(800, Type.HANDLE),
    GRAPH_OPERATIONS(801, Type.DESCRIPTOR),
    TENSOR_ALIGNMENT(900, Type.INT64),
    TENSOR_TYPE(901, Type.DATA_TYPE),
    TENSOR_DIMS(902, Type.INT64),
    TENSOR_STRIDES(903, Type.INT64),
    TENSOR_ID(906, Type.INT64),
    TENSOR_VIRTUAL(907, Type.BOOLEAN),
    PACK_IDS(1000, Type.INT64),
    PACK_POINTERS(1001, Type.POINTER),
    PACK_WORKSPACE(1003, Type.POINTER),
    ENGINE_GRAPH(1300, Type.DESCRIPTOR),
    ENGINE_INDEX(1301, Type.INT64),
    ENGINE_NUMERICAL_NOTES(1303, Type.NUMERICAL_NOTE),
    ENGINE_BEHAVIOR_NOTES(1305, Type.BEHAVIOR_NOTE);

    private final int code;
    private final Type type;

    Key(int code, Type type) {
      this.code = code;
      this.type = type;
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
    Draft set(Key key, long... values) {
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
  long[] numbers(long descriptor, Key key, int limit) {
    return get(descriptor, key, new long[limit]);
  }

  /** Returns up to {@code limit} descriptors from an attribute. */
  long[] children(long descriptor, Key key, Kind kind, int limit) {
    return get(descriptor, key, LongStream.range(0, limit).map(_ -> create(kind).handle).toArray());
  }

  private long[] get(long descriptor, Key key, long[] slots) {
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
