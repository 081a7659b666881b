package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnxruntime.OrtException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;

/** Makes and reads {@code OrtValue}s on one thread, and frees them all when it is closed. */
final class OrtValues implements AutoCloseable {
  /** The numbers of {@code ONNXType}. */
  static final int TENSOR = 1;

  static final int SEQUENCE = 2;
  static final int MAP = 3;

  /** ONNX Runtime numbers element types as ONNX does, up to these. */
  private static final List<DataType> RENUMBERED =
      List.of(DataType.UINT2, DataType.INT2, DataType.FLOAT8E8M0);

  private static final int FIRST_RENUMBERED = 24;

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment result = arena.allocate(JAVA_LONG);
  private final List<Long> owned = new ArrayList<>();

  /** ONNX Runtime reads these in place and knows only their addresses, so they are held here. */
  private final List<Tensor> borrowed = new ArrayList<>();

  private final long runOptions;

  /** Takes the {@code OrtRunOptions*} of its calls, or 0 for none. */
  OrtValues(long runOptions) {
    this.runOptions = runOptions;
  }

  /** Returns a new set of values, for calls with the same options. */
  OrtValues another() {
    return new OrtValues(runOptions);
  }

  /** Returns a value over a tensor's memory, which must be held, or with a copy of its strings. */
  long of(Tensor tensor) throws OrtException {
    DataType type = tensor.dataType();
    long dims = array(tensor.shape().toArray()).address();
    int rank = tensor.shape().rank();
    if (type == DataType.STRING) {
      long value = own(get(OrtApi.CREATE_TENSOR, allocator(), dims, rank, code(type)));
      long index = 0;
      for (String text : tensor.strings()) {
        MemorySegment bytes = MemorySegment.ofArray(text.getBytes(UTF_8));
        long buffer = get(OrtApi.RESIZE_STRING, value, index++, bytes.byteSize());
        OrtApi.memory(buffer, bytes.byteSize()).copyFrom(bytes);
      }
      return value;
    }
    // Kernels assume aligned elements, which a tensor mapped from a file may not have.
    Tensor aligned = tensor.data().address() % type.byteSize(1) == 0 ? tensor : tensor.copy();
    borrowed.add(aligned);
    long bytes = aligned.data().byteSize();
    // An empty tensor may have no address.
    long data = (bytes == 0 ? result : aligned.data()).address();
    long host = get(OrtApi.GET_ALLOCATOR_INFO, allocator());
    return own(get(OrtApi.CREATE_TENSOR_WITH_DATA, host, data, bytes, dims, rank, code(type)));
  }

  /** Returns a sequence of one element or more, or the map of some keys and values. */
  long compose(int kind, long... parts) throws OrtException {
    return own(get(OrtApi.CREATE_VALUE, array(parts).address(), parts.length, kind));
  }

  /** Runs a session, and returns a value for each name. */
  long[] run(long session, Map<String, Long> feeds, List<String> outputs) throws OrtException {
    return run(session, feeds, outputs, _ -> {});
  }

  /** Does the same, and tells {@code nanos} how long ONNX Runtime took. */
  long[] run(long session, Map<String, Long> feeds, List<String> outputs, LongConsumer nanos)
      throws OrtException {
    MemorySegment results = arena.allocate(JAVA_LONG, outputs.size());
    long inputs = array(feeds.values().stream().mapToLong(Long::longValue).toArray()).address();
    long[] arguments = {
      session,
      runOptions,
      names(feeds.keySet()),
      inputs,
      feeds.size(),
      names(outputs),
      outputs.size(),
      results.address()
    };
    long start = System.nanoTime();
    OrtApi.RUN.call(arguments);
    nanos.accept(System.nanoTime() - start);
    long[] values = results.toArray(JAVA_LONG);
    Arrays.stream(values).forEach(this::own);
    return values;
  }

  /** Whether a value is anything but an optional that is absent. */
  boolean isPresent(long value) throws OrtException {
    return value != 0 && get(OrtApi.HAS_VALUE, value) != 0;
  }

  boolean is(long value, int kind) throws OrtException {
    return isPresent(value) && get(OrtApi.GET_VALUE_TYPE, value) == kind;
  }

  long length(long sequence) throws OrtException {
    return get(OrtApi.GET_VALUE_COUNT, sequence);
  }

  /** Returns an element of a sequence, or the keys (0) or the values (1) of a map. */
  long part(long container, long index) throws OrtException {
    return own(get(OrtApi.GET_VALUE, container, index, allocator()));
  }

  /** Returns a tensor that lasts only as long as its value. */
  Tensor view(long value) throws OrtException {
    long info = get(OrtApi.GET_TYPE_AND_SHAPE, value);
    DataType type;
    Shape shape;
    try {
      type = dataType((int) get(OrtApi.GET_ELEMENT_TYPE, info));
      long rank = get(OrtApi.GET_RANK, info);
      MemorySegment dims = arena.allocate(JAVA_LONG, rank);
      OrtApi.GET_DIMENSIONS.call(info, dims.address(), rank);
      shape = Shape.of(dims.toArray(JAVA_LONG));
    } finally {
      OrtApi.RELEASE_TYPE_AND_SHAPE.invoke(info);
    }
    if (type == DataType.STRING) {
      return Tensor.ofStrings(shape, shape.size() == 0 ? List.of() : strings(value, shape.size()));
    }
    long data = get(OrtApi.GET_TENSOR_DATA, value);
    return Tensor.wrap(type, shape, OrtApi.memory(data, type.byteSize(shape.size())));
  }

  /** Returns a tensor that lasts until this is closed. */
  Tensor zeros(DataType type, Shape shape) {
    return Tensor.wrap(type, shape, arena.allocate(type.byteSize(shape.size()), Long.BYTES));
  }

  /**
   * Gives up a value, unless its tensor is in the memory of an input or of a value given up before.
   *
   * @return what frees it, which may be after its session is closed
   */
  Optional<Runnable> disown(long value, Tensor view) {
    if (borrowed.stream()
        .anyMatch(other -> view.data().asOverlappingSlice(other.data()).isPresent())) {
      return Optional.empty();
    }
    borrowed.add(view);
    owned.remove(Long.valueOf(value));
    return Optional.of(() -> OrtApi.RELEASE_VALUE.invoke(value));
  }

  private List<String> strings(long value, long count) throws OrtException {
    long bytes = get(OrtApi.GET_STRINGS_LENGTH, value);
    MemorySegment text = arena.allocate(bytes);
    MemorySegment offsets = arena.allocate(JAVA_LONG, count + 1);
    OrtApi.GET_STRINGS.call(value, text.address(), bytes, offsets.address(), count);
    offsets.setAtIndex(JAVA_LONG, count, bytes);
    List<String> strings = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      long start = offsets.getAtIndex(JAVA_LONG, i);
      MemorySegment one = text.asSlice(start, offsets.getAtIndex(JAVA_LONG, i + 1) - start);
      strings.add(new String(one.toArray(JAVA_BYTE), UTF_8));
    }
    return strings;
  }

  /** Release 1.29 reports these types by its own numbers, but makes them by ONNX's. */
  private int code(DataType type) throws OrtException {
    if (type.onnxCode() < FIRST_RENUMBERED) {
      return type.onnxCode();
    }
    for (int code = FIRST_RENUMBERED; code < FIRST_RENUMBERED + RENUMBERED.size(); code++) {
      long trial = own(get(OrtApi.CREATE_TENSOR, allocator(), array(1).address(), 1, code));
      if (view(trial).dataType() == type) {
        return code;
      }
    }
    throw new UnsupportedModelException("ONNX Runtime has no tensors of " + type);
  }

  private static DataType dataType(int code) {
    if (code < 1 || code >= FIRST_RENUMBERED + RENUMBERED.size()) {
      throw new UnsupportedModelException("ONNX Runtime returns the unknown element type " + code);
    }
    return code < FIRST_RENUMBERED
        ? DataType.ofOnnxCode(code)
        : RENUMBERED.get(code - FIRST_RENUMBERED);
  }

  /** Calls a function whose last parameter receives a pointer, a size or an int. */
  private long get(OrtApi function, long... arguments) throws OrtException {
    long[] all = Arrays.copyOf(arguments, arguments.length + 1);
    all[arguments.length] = result.fill((byte) 0).address();
    function.call(all);
    return result.get(JAVA_LONG, 0);
  }

  private long allocator() throws OrtException {
    return get(OrtApi.GET_DEFAULT_ALLOCATOR);
  }

  private MemorySegment array(long... values) {
    return arena.allocateFrom(JAVA_LONG, values);
  }

  private long names(Collection<String> names) {
    return array(names.stream().mapToLong(name -> arena.allocateFrom(name).address()).toArray())
        .address();
  }

  private long own(long value) {
    owned.add(value);
    return value;
  }

  @Override
  public void close() {
    owned.reversed().forEach(value -> OrtApi.RELEASE_VALUE.invoke(value));
    borrowed.clear();
    arena.close();
  }
}
