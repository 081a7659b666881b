package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.TensorShapeProto;
import ai.onnx.proto.OnnxMl.TensorShapeProto.Dimension;
import ai.onnx.proto.OnnxMl.TypeProto;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Converts between {@link TensorType} and ONNX's {@code TypeProto}. */
final class Types {
  /** What exporters write for "any size". As symbols they would claim that such axes are equal. */
  private static final Set<String> PLACEHOLDERS = Set.of("", "?", "-1", "None");

  private Types() {}

  /** Returns nothing unless {@code proto} is a dense tensor of a known element type. */
  static Optional<TensorType> read(TypeProto proto) {
    TypeProto.Tensor tensor = proto.getTensorType();
    Optional<List<Dim>> dims =
        tensor.hasShape()
            ? Optional.of(tensor.getShape().getDimList().stream().map(Types::readDim).toList())
            : Optional.empty();
    return DataType.findOnnxCode(tensor.getElemType()).map(type -> new TensorType(type, dims));
  }

  private static Dim readDim(Dimension dim) {
    if (dim.hasDimValue() && dim.getDimValue() >= 0) {
      return new Dim.Fixed(dim.getDimValue());
    }
    String name = dim.getDimParam();
    return PLACEHOLDERS.contains(name) ? new Dim.Unknown() : new Dim.Symbol(name);
  }

  static TypeProto write(TensorType type) {
    TypeProto.Tensor.Builder tensor =
        TypeProto.Tensor.newBuilder().setElemType(type.dataType().onnxCode());
    type.dims()
        .map(dims -> dims.stream().map(Types::writeDim).toList())
        .ifPresent(dims -> tensor.setShape(TensorShapeProto.newBuilder().addAllDim(dims)));
    return TypeProto.newBuilder().setTensorType(tensor).build();
  }

  private static Dimension writeDim(Dim dim) {
    return switch (dim) {
      case Dim.Fixed(long size) -> Dimension.newBuilder().setDimValue(size).build();
      case Dim.Symbol(String name) -> Dimension.newBuilder().setDimParam(name).build();
      case Dim.Unknown _ -> Dimension.getDefaultInstance();
    };
  }
}
