package io.lathe.internal.ort;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.TensorInfo;
import io.lathe.error.UnsupportedModelException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Tensors into and out of ONNX Runtime's Java API. */
final class OrtTensors {
  /** The API passes data as a {@link ByteBuffer}, whose size is an {@code int}. */
  private static final long MAX_BYTES = Integer.MAX_VALUE - 8;

  /** An empty tensor may have no address, which the API does not accept. */
  private static final ByteBuffer NO_BYTES = ByteBuffer.allocateDirect(Long.BYTES).limit(0);

  private static final Map<DataType, OnnxJavaType> FEEDABLE =
      Map.of(
          DataType.FLOAT32, OnnxJavaType.FLOAT,
          DataType.FLOAT64, OnnxJavaType.DOUBLE,
          DataType.FLOAT16, OnnxJavaType.FLOAT16,
          DataType.BFLOAT16, OnnxJavaType.BFLOAT16,
          DataType.INT8, OnnxJavaType.INT8,
          DataType.UINT8, OnnxJavaType.UINT8,
          DataType.INT16, OnnxJavaType.INT16,
          DataType.INT32, OnnxJavaType.INT32,
          DataType.INT64, OnnxJavaType.INT64,
          DataType.BOOL, OnnxJavaType.BOOL);

  private OrtTensors() {}

  static boolean canFeed(DataType type) {
    return type == DataType.STRING || FEEDABLE.containsKey(type);
  }

  /** Returns a view of a tensor's own memory, which the caller closes. */
  static OnnxTensor wrap(String name, Tensor tensor) throws OrtException {
    long[] shape = tensor.shape().toArray();
    if (tensor.dataType() == DataType.STRING) {
      return OnnxTensor.createTensor(
          Ort.environment(), tensor.strings().toArray(String[]::new), shape);
    }
    OnnxJavaType type = FEEDABLE.get(tensor.dataType());
    MemorySegment data = tensor.data();
    if (type == null || data.byteSize() > MAX_BYTES) {
      throw cannotCarry("input", name, tensor);
    }
    // Kernels assume aligned elements, which a tensor mapped from a file may not have.
    MemorySegment aligned = data.address() % type.size == 0 ? data : tensor.copy().data();
    ByteBuffer buffer = data.byteSize() == 0 ? NO_BYTES.duplicate() : aligned.asByteBuffer();
    return OnnxTensor.createTensor(
        Ort.environment(), buffer.order(ByteOrder.nativeOrder()), shape, type);
  }

  /** Returns a copy of an output, which outlives its session. */
  static Tensor copy(String name, OnnxValue value) throws OrtException {
    if (!(value instanceof OnnxTensor tensor)) {
      throw cannotCarry("output", name, "not a tensor");
    }
    TensorInfo info = tensor.getInfo();
    Shape shape = Shape.of(info.getShape());
    if (info.type == OnnxJavaType.STRING) {
      return Tensor.ofStrings(
          shape, shape.size() == 0 ? List.of() : flatten(tensor.getValue()).toList());
    }
    if (info.type == OnnxJavaType.UNKNOWN) {
      throw cannotCarry("output", name, "of an exotic element type");
    }
    DataType type = dataType(info);
    if (type.byteSize(shape.size()) > MAX_BYTES) {
      throw cannotCarry("output", name, TensorType.of(type, shape));
    }
    Tensor copy = Tensor.zeros(type, shape);
    if (shape.size() > 0) {
      copy.data().copyFrom(MemorySegment.ofBuffer(tensor.getByteBuffer()));
    }
    return copy;
  }

  /** Goes by name: the Java API numbers the types in its own way. */
  private static DataType dataType(TensorInfo info) {
    String name = info.onnxType.name().replace("ONNX_TENSOR_ELEMENT_DATA_TYPE_", "");
    return switch (name) {
      case "FLOAT" -> DataType.FLOAT32;
      case "DOUBLE" -> DataType.FLOAT64;
      default -> DataType.valueOf(name);
    };
  }

  private static Stream<String> flatten(Object nested) {
    return nested instanceof Object[] array
        ? Arrays.stream(array).flatMap(OrtTensors::flatten)
        : Stream.of((String) nested);
  }

  private static UnsupportedModelException cannotCarry(String port, String name, Object what) {
    return new UnsupportedModelException(
        "%s '%s' is %s; ONNX Runtime's Java API carries tensors under 2 GiB of strings, booleans, integers of 8 bits or more and floats of 16 bits or more"
            .formatted(port, name, what));
  }
}
