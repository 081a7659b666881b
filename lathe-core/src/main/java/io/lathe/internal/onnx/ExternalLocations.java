package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageOrBuilder;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.UserFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Tells which files of external data a model names, without needing them to be there. */
public final class ExternalLocations {
  private ExternalLocations() {}

  /** Returns the locations as written, and none for a file that {@link OnnxReader} cannot parse. */
  public static Set<String> of(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (Arena arena = Arena.ofConfined()) {
            return Files.size(file) > OnnxFormat.MAX_FILE_BYTES
                ? Set.of()
                : of(Segments.map(file, arena));
          } catch (InvalidProtocolBufferException _) {
            return Set.of();
          }
        });
  }

  private static Set<String> of(MemorySegment bytes) throws InvalidProtocolBufferException {
    Set<String> locations = new TreeSet<>();
    ModelProto.Builder model = ModelProto.newBuilder();
    GraphProto.Builder graph = GraphProto.newBuilder();
    for (MemorySegment part : Wire.extract(bytes, ModelProto.GRAPH_FIELD_NUMBER, model)) {
      for (MemorySegment each : Wire.extract(part, GraphProto.INITIALIZER_FIELD_NUMBER, graph)) {
        TensorProto.Builder head = TensorProto.newBuilder();
        Wire.extract(each, TensorProto.RAW_DATA_FIELD_NUMBER, head);
        collect(head.build(), locations);
      }
    }
    collect(model.setGraph(graph), locations);
    return locations;
  }

  /** Tensors also stand in attributes, subgraphs and functions. */
  private static void collect(Object value, Set<String> locations) {
    switch (value) {
      case TensorProto tensor -> {
        if (tensor.getDataLocation() == TensorProto.DataLocation.EXTERNAL) {
          tensor.getExternalDataList().stream()
              .filter(entry -> entry.getKey().equals("location"))
              .forEach(entry -> locations.add(entry.getValue()));
        }
      }
      case MessageOrBuilder message ->
          message.getAllFields().values().forEach(field -> collect(field, locations));
      case List<?> values -> values.forEach(each -> collect(each, locations));
      default -> {}
    }
  }
}
