package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes ONNX files from protobuf's text format, without Lathe's writer. */
final class Protos {
  /** A graph's fields for the input {@code x} and the output {@code y}. */
  static final String PORTS =
      "input { name: 'x' type { tensor_type { elem_type: 1 } } } output { name: 'y' } ";

  private Protos() {}

  static <T extends Message.Builder> T merge(T builder, String text) {
    try {
      TextFormat.merge(text, builder);
      return builder;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static ModelProto.Builder model(String graph) {
    return ModelProto.newBuilder()
        .setIrVersion(10)
        .addOpsetImport(OperatorSetIdProto.newBuilder().setVersion(17))
        .setGraph(merge(GraphProto.newBuilder(), graph));
  }

  static String node(String op, String input, String output) {
    return "node { op_type: '%s' input: '%s' output: '%s' } ".formatted(op, input, output);
  }

  /** Returns a model whose innermost of {@code depth} subgraphs reads {@code x}. */
  static ModelProto.Builder nested(int depth) {
    GraphProto.Builder graph = merge(GraphProto.newBuilder(), "output { name: 'x' }");
    for (int level = 0; level < depth; level++) {
      AttributeProto.Builder body = merge(AttributeProto.newBuilder(), "name: 'body' type: GRAPH");
      NodeProto.Builder node = merge(NodeProto.newBuilder(), "op_type: 'Loop' output: 'y'");
      graph = GraphProto.newBuilder().addNode(node.addAttribute(body.setG(graph)));
    }
    return model(PORTS).mergeGraph(graph.build());
  }

  static Path save(Path folder, ModelProto.Builder model) {
    try {
      return Files.write(folder.resolve("model.onnx"), model.build().toByteArray());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
