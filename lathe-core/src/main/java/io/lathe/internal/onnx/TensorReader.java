package io.lathe.internal.onnx;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import ai.onnx.proto.OnnxMl.SparseTensorProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import io.lathe.error.BadInputException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;

/** Decodes each of the ways in which ONNX stores a tensor. */
final class TensorReader {
  /** A few bytes of a file can describe a sparse tensor of any size, so the limit grows with it. */
  private static final long FREE_DENSE_BYTES = 64L << 20;

  private static final long DENSE_BYTES_PER_STORED_BYTE = 1000;

  private final ExternalData external;
  private long denseBytesLeft = FREE_DENSE_BYTES;

  TensorReader(Path model) {
    external = new ExternalData(model);
  }

  Tensor read(TensorProto proto) {
    return named(proto, () -> decode(proto));
  }

  /**
   * Reads a tensor whose {@code raw_data} was taken out before parsing, and given to {@link #copy}.
   */
  Tensor read(TensorProto proto, MemorySegment raw) {
    return isExternal(proto) ? read(proto) : named(proto, () -> wrap(proto, raw));
  }

  /** Returns raw data in memory that a tensor can keep. */
  static MemorySegment copy(MemorySegment raw) {
    return Tensor.zeros(DataType.UINT8, Shape.of(raw.byteSize())).data().copyFrom(raw);
  }

  Tensor read(SparseTensorProto proto) {
    Tensor values = read(proto.getValues());
    Tensor indices = read(proto.getIndices());
    return named(proto.getValues(), () -> densify(values, indices, shape(proto.getDimsList())));
  }

  /** Returns {@code message} with any external tensors inside it, so that it can be moved. */
  Message selfContained(Message message) {
    if (message instanceof TensorProto tensor) {
      return isExternal(tensor) ? ExternalWeights.inline(tensor.getName(), read(tensor)) : tensor;
    }
    Message.Builder copy = message.toBuilder();
    for (FieldDescriptor field : message.getAllFields().keySet()) {
      if (field.getJavaType() != FieldDescriptor.JavaType.MESSAGE) {
        continue;
      }
      if (field.isRepeated()) {
        for (int i = 0; i < message.getRepeatedFieldCount(field); i++) {
          copy.setRepeatedField(
              field, i, selfContained((Message) message.getRepeatedField(field, i)));
        }
      } else {
        copy.setField(field, selfContained((Message) message.getField(field)));
      }
    }
    return copy.build();
  }

  private static Tensor named(TensorProto proto, Supplier<Tensor> reader) {
    try {
      return reader.get();
    } catch (BadInputException e) {
      throw new BadInputException("tensor '" + proto.getName() + "': " + e.getMessage(), e);
    }
  }

  private static boolean isExternal(TensorProto proto) {
    return proto.getDataLocation() == TensorProto.DataLocation.EXTERNAL;
  }

  private static Shape shape(List<Long> dims) {
    return Shape.of(dims.stream().mapToLong(Long::longValue).toArray());
  }

  private Tensor decode(TensorProto proto) {
    DataType type = DataType.ofOnnxCode(proto.getDataType());
    Shape shape = shape(proto.getDimsList());
    if (type == DataType.STRING) {
      if (!proto.getStringDataList().stream().allMatch(ByteString::isValidUtf8)) {
        throw new BadInputException("its strings are not UTF-8");
      }
      return Tensor.ofStrings(
          shape, proto.getStringDataList().stream().map(ByteString::toStringUtf8).toList());
    }
    if (isExternal(proto)) {
      if (shape.size() == 0) {
        return Tensor.zeros(type, shape);
      }
      Tensor mapped = Tensor.wrap(type, shape, external.bytes(proto, type.byteSize(shape.size())));
      // Writers pack tensors back to back, and native code expects aligned elements.
      return mapped.data().address() % type.byteSize(1) == 0 ? mapped : mapped.copy();
    }
    if (proto.hasRawData()) {
      return wrap(proto, copy(MemorySegment.ofBuffer(proto.getRawData().asReadOnlyByteBuffer())));
    }
    return fromTypedField(proto, type, shape);
  }

  private static Tensor wrap(TensorProto proto, MemorySegment raw) {
    DataType type = DataType.ofOnnxCode(proto.getDataType());
    Shape shape = shape(proto.getDimsList());
    if (type == DataType.STRING) {
      throw new BadInputException("strings cannot be stored as raw data");
    }
    // Wrapping checks the size.
    return Tensor.wrap(type, shape, raw);
  }

  private static Tensor fromTypedField(TensorProto proto, DataType type, Shape shape) {
    long bytes = type.byteSize(shape.size());
    return switch (type) {
      case FLOAT32, COMPLEX64 -> {
        Tensor tensor = allocate(type, shape, proto.getFloatDataCount(), bytes / 4);
        for (int i = 0; i < proto.getFloatDataCount(); i++) {
          tensor.data().setAtIndex(JAVA_FLOAT, i, proto.getFloatData(i));
        }
        yield tensor;
      }
      case FLOAT64, COMPLEX128 -> {
        Tensor tensor = allocate(type, shape, proto.getDoubleDataCount(), bytes / 8);
        for (int i = 0; i < proto.getDoubleDataCount(); i++) {
          tensor.data().setAtIndex(JAVA_DOUBLE, i, proto.getDoubleData(i));
        }
        yield tensor;
      }
      case INT64 -> fromIntegers(type, shape, proto.getInt64DataCount(), proto::getInt64Data);
      case UINT32, UINT64 ->
          fromIntegers(type, shape, proto.getUint64DataCount(), proto::getUint64Data);
      default -> fromIntegers(type, shape, proto.getInt32DataCount(), proto::getInt32Data);
    };
  }

  /** Packs the low bits of each entry: one element, or a whole byte of 2-bit or 4-bit ones. */
  private static Tensor fromIntegers(
      DataType type, Shape shape, int count, IntToLongFunction entries) {
    boolean packed = type.bits() <= 4;
    int width = packed ? Byte.SIZE : type.bits();
    long needed = packed ? type.byteSize(shape.size()) : shape.size();
    Tensor tensor = allocate(type, shape, count, needed);
    for (int i = 0; i < count; i++) {
      setBits(tensor.data(), (long) i * width, width, entries.applyAsLong(i));
    }
    return tensor;
  }

  private static Tensor allocate(DataType type, Shape shape, long has, long needed) {
    if (has != needed) {
      throw new BadInputException(
          "%s%s takes %s values, not %s".formatted(type, shape, needed, has));
    }
    return Tensor.zeros(type, shape);
  }

  private Tensor densify(Tensor values, Tensor indices, Shape shape) {
    DataType type = values.dataType();
    if (type == DataType.STRING || type.bits() < Byte.SIZE) {
      throw new BadInputException("a sparse tensor of " + type + " is not supported");
    }
    denseBytesLeft +=
        DENSE_BYTES_PER_STORED_BYTE * values.data().byteSize() - type.byteSize(shape.size());
    if (denseBytesLeft < 0) {
      throw new BadInputException(
          "the sparse tensors expand past the limit of 64 MiB plus 1,000 times their stored values");
    }
    // An index is either one position in row-major order or one coordinate for each axis.
    long[] bounds = indices.shape().rank() == 1 ? new long[] {shape.size()} : shape.toArray();
    long count = values.shape().size();
    if (indices.shape().size() != count * bounds.length) {
      throw new BadInputException("its " + count + " values have the indices " + indices);
    }
    Tensor dense = Tensor.zeros(type, shape);
    long width = type.byteSize(1);
    for (long i = 0; i < count; i++) {
      long position = 0;
      for (int axis = 0; axis < bounds.length; axis++) {
        long index = indices.getLong(i * bounds.length + axis);
        if (index < 0 || index >= bounds[axis]) {
          throw new BadInputException("the sparse index " + index + " is outside " + shape);
        }
        position = position * bounds[axis] + index;
      }
      MemorySegment.copy(values.data(), i * width, dense.data(), position * width, width);
    }
    return dense;
  }

  /** Stores the low {@code width} bits of {@code value} in zeroed memory, least bit first. */
  private static void setBits(MemorySegment data, long firstBit, int width, long value) {
    for (int done = 0; done < width; ) {
      long at = (firstBit + done) / Byte.SIZE;
      int shift = (int) ((firstBit + done) % Byte.SIZE);
      int taken = Math.min(Byte.SIZE - shift, width - done);
      long bits = (value >>> done) & ((1L << taken) - 1);
      data.set(JAVA_BYTE, at, (byte) (data.get(JAVA_BYTE, at) | (bits << shift)));
      done += taken;
    }
  }
}
