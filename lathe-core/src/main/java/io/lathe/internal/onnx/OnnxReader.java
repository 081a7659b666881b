package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import com.google.protobuf.InvalidProtocolBufferException;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.UserFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads an ONNX file and checks its structure. The graph has the types that the file declares. */
public final class OnnxReader {
  /** From this size of file on, copying its weights is worth several threads. */
  private static final long PARALLEL_BYTES = 8 << 20;

  private record Initializer(TensorProto head, Optional<MemorySegment> raw) {}

  private OnnxReader() {}

  /**
   * Reads a model. Weights in the file are copied off the heap, and external ones are mapped.
   *
   * @throws BadInputException naming the file and its fault
   */
  public static OnnxModel read(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (Arena arena = Arena.ofShared()) {
            MemorySegment bytes = Segments.map(file, arena);
            if (bytes.byteSize() > OnnxFormat.MAX_FILE_BYTES) {
              throw notOnnx(bytes, "it is over ONNX's limit of 2 GiB: save it with external data");
            }
            try {
              return parse(bytes, new TensorReader(file));
            } catch (InvalidProtocolBufferException e) {
              // The library tells its failures apart by message alone.
              if (String.valueOf(e.getMessage()).contains("levels of nesting")) {
                throw OnnxFormat.tooDeep();
              }
              throw notOnnx(bytes, "it is truncated, damaged or not an ONNX model");
            }
          }
        });
  }

  private static BadInputException notOnnx(MemorySegment file, String otherwise) {
    return new BadInputException(ForeignFormats.identify(file).orElse(otherwise));
  }

  private static OnnxModel parse(MemorySegment bytes, TensorReader tensors)
      throws InvalidProtocolBufferException {
    ModelProto.Builder model = ModelProto.newBuilder();
    List<MemorySegment> graphParts = Wire.extract(bytes, ModelProto.GRAPH_FIELD_NUMBER, model);
    if (graphParts.isEmpty() || !model.hasIrVersion()) {
      throw notOnnx(bytes, "it has no graph, so it is truncated or not an ONNX model");
    }
    long irVersion = model.getIrVersion();
    Map<String, Integer> opsets = readVersions(model);

    GraphProto.Builder proto = GraphProto.newBuilder();
    List<MemorySegment> initializers = new ArrayList<>();
    for (MemorySegment part : graphParts) {
      initializers.addAll(Wire.extract(part, GraphProto.INITIALIZER_FIELD_NUMBER, proto));
    }
    GraphReader reader = new GraphReader(irVersion, tensors, 0);
    for (Initializer each : copied(initializers, bytes.byteSize() >= PARALLEL_BYTES)) {
      reader.addInitializer(
          each.head.getName(),
          each.raw
              .map(raw -> tensors.read(each.head, raw))
              .orElseGet(() -> tensors.read(each.head)));
    }
    Graph graph = reader.read(proto.build());
    if (!opsets.containsKey("") && graph.nodes().stream().anyMatch(n -> n.domain().isEmpty())) {
      throw new BadInputException("it uses standard operators but names no opset for them");
    }

    model.clearIrVersion().clearOpsetImport();
    proto.clearName().clearNode().clearSparseInitializer();
    model.setGraph(proto.clearInput().clearOutput().clearValueInfo());
    Opaque rest = new Opaque(tensors.selfContained(model.build()).toByteArray());
    return new OnnxModel(irVersion, opsets, graph, rest);
  }

  /** Parses the initializers, and copies their raw data out of the file. */
  private static List<Initializer> copied(List<MemorySegment> messages, boolean inParallel)
      throws InvalidProtocolBufferException {
    List<Initializer> inFile = new ArrayList<>();
    for (MemorySegment message : messages) {
      TensorProto.Builder head = TensorProto.newBuilder();
      List<MemorySegment> raw = Wire.extract(message, TensorProto.RAW_DATA_FIELD_NUMBER, head);
      inFile.add(new Initializer(head.build(), raw.reversed().stream().findFirst()));
    }
    return (inParallel ? inFile.parallelStream() : inFile.stream())
        .map(each -> new Initializer(each.head, each.raw.map(TensorReader::copy)))
        .toList();
  }

  private static Map<String, Integer> readVersions(ModelProto.Builder model) {
    if (model.getIrVersion() < OnnxFormat.MIN_IR) {
      throw new BadInputException(
          "its IR version is %s, and the oldest supported is %s: export the model again"
              .formatted(model.getIrVersion(), OnnxFormat.MIN_IR));
    }
    if (model.getOpsetImportCount() == 0) {
      throw new BadInputException("it names no opset, so it is truncated or incomplete");
    }
    Map<String, Integer> opsets = new LinkedHashMap<>();
    for (OperatorSetIdProto opset : model.getOpsetImportList()) {
      opsets.put(
          OnnxFormat.domain(opset.getDomain()),
          Math.clamp(opset.getVersion(), 0, Integer.MAX_VALUE));
    }
    return opsets;
  }
}
