package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.StringStringEntryProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.ByteString;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.util.Segments;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** Encodes a model's tensors, each either in the model's file or in one data file beside it. */
final class ExternalWeights {
  /** Runtimes read small tensors, such as shapes, only from the model's own file. */
  private static final long MIN_EXTERNAL_BYTES = 1024;

  /** A page, so that a runtime can map each tensor. */
  private static final int ALIGNMENT = 4096;

  private final List<Tensor> external = new ArrayList<>();
  private final IdentityHashMap<Tensor, Long> offsets = new IdentityHashMap<>();

  private ExternalWeights() {}

  static ExternalWeights allInline() {
    return new ExternalWeights();
  }

  /** Lays out the graph's large tensors in a data file. */
  static ExternalWeights largeOnesExternal(Graph graph) {
    ExternalWeights weights = new ExternalWeights();
    long offset = 0;
    for (Tensor tensor : tensorsOf(graph)) {
      long size = tensor.data().byteSize();
      if (size >= MIN_EXTERNAL_BYTES && weights.offsets.putIfAbsent(tensor, offset) == null) {
        weights.external.add(tensor);
        offset += size + padding(size);
      }
    }
    return weights;
  }

  /** Returns the initializers and tensor attributes of a graph and its subgraphs. */
  static List<Tensor> tensorsOf(Graph graph) {
    List<Tensor> tensors = new ArrayList<>(graph.initializers().values());
    for (Node node : graph.nodes()) {
      for (Attribute attribute : node.attributes().values()) {
        if (attribute instanceof Attribute.Dense(Tensor tensor)) {
          tensors.add(tensor);
        } else if (attribute instanceof Attribute.Subgraph(Graph inner)) {
          tensors.addAll(tensorsOf(inner));
        }
      }
    }
    return tensors;
  }

  void writeDataFile(OutputStream out) throws IOException {
    for (Tensor tensor : external) {
      Segments.write(tensor.data(), out);
      out.write(new byte[padding(tensor.data().byteSize())]);
    }
  }

  /** Returns a tensor as a message, which refers to the data file by {@code location}. */
  TensorProto proto(String name, Tensor tensor, String location) {
    Long offset = offsets.get(tensor);
    if (offset == null) {
      return inline(name, tensor);
    }
    TensorProto.Builder proto = head(name, tensor);
    List.of(
            Map.entry("location", location),
            Map.entry("offset", offset.toString()),
            Map.entry("length", Long.toString(tensor.data().byteSize())))
        .forEach(
            entry ->
                proto.addExternalData(
                    StringStringEntryProto.newBuilder()
                        .setKey(entry.getKey())
                        .setValue(entry.getValue())));
    return proto.setDataLocation(TensorProto.DataLocation.EXTERNAL).build();
  }

  /** Returns {@link #proto} serialized, in pieces that share the tensor's memory. */
  List<MemorySegment> pieces(String name, Tensor tensor, String location) {
    if (tensor.dataType() == DataType.STRING || offsets.containsKey(tensor)) {
      return Wire.message(proto(name, tensor, location), List.of());
    }
    return Wire.message(
        head(name, tensor).build(),
        Wire.field(TensorProto.RAW_DATA_FIELD_NUMBER, List.of(tensor.data())));
  }

  static TensorProto inline(String name, Tensor tensor) {
    TensorProto.Builder proto = head(name, tensor);
    if (tensor.dataType() == DataType.STRING) {
      tensor.strings().forEach(text -> proto.addStringData(ByteString.copyFromUtf8(text)));
    } else {
      proto.setRawData(ByteString.copyFrom(tensor.data().asByteBuffer()));
    }
    return proto.build();
  }

  private static TensorProto.Builder head(String name, Tensor tensor) {
    return TensorProto.newBuilder()
        .setName(name)
        .setDataType(tensor.dataType().onnxCode())
        .addAllDims(Arrays.stream(tensor.shape().toArray()).boxed().toList());
  }

  private static int padding(long size) {
    return Math.floorMod(-size, ALIGNMENT);
  }
}
