package io.lathe.internal.conformance;

import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.lathe.tensor.DataType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** An input or an expected output of a case. */
sealed interface Value {
  record Single(TensorProto tensor) implements Value {}

  record Sequence(List<Value> elements) implements Value {}

  record Maybe(Optional<Value> content) implements Value {}

  /**
   * The fields that ONNX's SequenceProto and OptionalProto, for which we have no classes, share.
   */
  int TENSORS = 3;

  int SEQUENCES = 5;

  static Value parse(ByteString bytes, TypeProto type) throws IOException {
    if (type.hasTensorType()) {
      return new Single(TensorProto.parseFrom(bytes));
    }
    TypeProto inner =
        type.hasSequenceType()
            ? type.getSequenceType().getElemType()
            : type.getOptionalType().getElemType();
    List<Value> elements = new ArrayList<>();
    int field = inner.hasTensorType() ? TENSORS : SEQUENCES;
    for (ByteString element :
        UnknownFieldSet.parseFrom(bytes).getField(field).getLengthDelimitedList()) {
      elements.add(parse(element, inner));
    }
    return type.hasSequenceType()
        ? new Sequence(elements)
        : new Maybe(elements.stream().findFirst());
  }

  /** Whether this is a tensor that a plan can take and return. */
  default boolean isOrdinary() {
    if (!(this instanceof Single(TensorProto tensor))) {
      return false;
    }
    DataType type = DataType.ofOnnxCode(tensor.getDataType());
    return type == DataType.STRING || type.bits() >= (type.isFloat() ? Short.SIZE : Byte.SIZE);
  }
}
