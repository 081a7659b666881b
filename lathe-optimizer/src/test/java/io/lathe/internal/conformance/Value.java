package io.lathe.internal.conformance;

import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An input or an expected output of a case. */
sealed interface Value {
  record Single(TensorProto tensor) implements Value {}

  record Sequence(List<Value> elements, int elementType) implements Value {}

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
        ? new Sequence(elements, inner.getTensorType().getElemType())
        : new Maybe(elements.stream().findFirst());
  }

  /** Adds the tensors that stand for this value in a call, as docs/models.md names them. */
  default void flatten(String name, Map<String, TensorProto> tensors) {
    switch (this) {
      case Single(TensorProto tensor) -> tensors.put(name, tensor);
      case Maybe(Optional<Value> content) ->
          content.ifPresent(value -> value.flatten(name, tensors));
      case Sequence(List<Value> elements, int type) -> {
        if (elements.isEmpty()) {
          tensors.put(name + "[]", TensorProto.newBuilder().setDataType(type).addDims(0).build());
        }
        for (int i = 0; i < elements.size(); i++) {
          elements.get(i).flatten(name + "[" + i + "]", tensors);
        }
      }
    }
  }
}
