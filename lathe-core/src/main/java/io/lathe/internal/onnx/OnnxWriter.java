package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.AttributeProto.AttributeType;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import com.google.protobuf.ByteString;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Segments;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Writes standard ONNX. The same model always gives the same bytes. */
public final class OnnxWriter {
  private final OnnxModel model;
  private final ExternalWeights weights;
  private final String location;

  private OnnxWriter(OnnxModel model, ExternalWeights weights, String location) {
    this.model = model;
    this.weights = weights;
    this.location = location;
  }

  /** Writes a model atomically, with a data file beside it if it is over 2 GiB. */
  public static void write(OnnxModel model, Path file) {
    oneFile(model)
        .ifPresentOrElse(
            pieces -> writePieces(pieces, file), () -> writeWithExternalData(model, file));
  }

  /** Streams all that a model of any size holds, for a digest: the graph, then its weights. */
  public static void stream(OnnxModel model, OutputStream out) throws IOException {
    ExternalWeights weights = ExternalWeights.largeOnesExternal(model.graph());
    for (MemorySegment piece : new OnnxWriter(model, weights, "").serialize()) {
      Segments.write(piece, out);
    }
    weights.writeDataFile(out);
  }

  /** Whether {@link #toBytes} can hold the model, and {@link #write} makes a single file. */
  public static boolean fitsInOneFile(OnnxModel model) {
    return oneFile(model).isPresent();
  }

  /** Returns the size of the file for a model that {@link #fitsInOneFile}. */
  public static Optional<Long> fileSize(OnnxModel model) {
    return oneFile(model).map(Wire::size);
  }

  /** Returns the file's contents for a model that {@link #fitsInOneFile}. */
  public static byte[] toBytes(OnnxModel model) {
    List<MemorySegment> pieces =
        oneFile(model)
            .orElseThrow(
                () -> new BadInputException("a model over 2 GiB can only be written to a file"));
    byte[] bytes = new byte[(int) Wire.size(pieces)];
    MemorySegment free = MemorySegment.ofArray(bytes);
    for (MemorySegment piece : pieces) {
      free = free.copyFrom(piece).asSlice(piece.byteSize());
    }
    return bytes;
  }

  /**
   * Two files cannot be replaced at once. Naming the data by its checksum leaves the old model with
   * its own weights until the new model's rename switches both.
   */
  static void writeWithExternalData(OnnxModel model, Path file) {
    ExternalWeights weights = ExternalWeights.largeOnesExternal(model.graph());
    String location = "%s.%08x.data".formatted(file.getFileName(), checksum(weights));
    List<MemorySegment> pieces = new OnnxWriter(model, weights, location).serialize();
    if (Wire.size(pieces) > OnnxFormat.MAX_FILE_BYTES) {
      throw new BadInputException("the model is over 2 GiB even without its weights");
    }
    AtomicFiles.write(file.resolveSibling(location), weights::writeDataFile);
    writePieces(pieces, file);
  }

  private static long checksum(ExternalWeights weights) {
    try (var out = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32C())) {
      weights.writeDataFile(out);
      return out.getChecksum().getValue();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void writePieces(List<MemorySegment> pieces, Path file) {
    AtomicFiles.write(
        file,
        out -> {
          for (MemorySegment piece : pieces) {
            Segments.write(piece, out);
          }
        });
  }

  private static Optional<List<MemorySegment>> oneFile(OnnxModel model) {
    List<MemorySegment> data =
        ExternalWeights.tensorsOf(model.graph()).stream().map(Tensor::data).toList();
    if (Wire.size(data) > OnnxFormat.MAX_FILE_BYTES) {
      return Optional.empty();
    }
    return Optional.of(new OnnxWriter(model, ExternalWeights.allInline(), "").serialize())
        .filter(pieces -> Wire.size(pieces) <= OnnxFormat.MAX_FILE_BYTES);
  }

  private List<MemorySegment> serialize() {
    ModelProto.Builder proto = model.rest().parse(ModelProto.parser()).toBuilder();
    proto.setIrVersion(model.irVersion());
    model
        .opsets()
        .forEach(
            (domain, version) ->
                proto.addOpsetImport(
                    OperatorSetIdProto.newBuilder().setDomain(domain).setVersion(version)));
    GraphProto graph = structure(model.graph()).mergeFrom(proto.getGraph()).build();
    List<MemorySegment> initializers = new ArrayList<>();
    model
        .graph()
        .initializers()
        .forEach(
            (name, tensor) ->
                initializers.addAll(
                    Wire.field(
                        GraphProto.INITIALIZER_FIELD_NUMBER,
                        weights.pieces(name, tensor, location))));
    // With the graph last, a file that is cut short anywhere fails to parse or has no graph.
    return Wire.message(
        proto.clearGraph().build(),
        Wire.field(ModelProto.GRAPH_FIELD_NUMBER, Wire.message(graph, initializers)));
  }

  /** Returns all of a graph but its initializers. */
  private GraphProto.Builder structure(Graph graph) {
    GraphProto.Builder proto =
        GraphProto.newBuilder().setName(graph.name().isEmpty() ? "graph" : graph.name());
    Set<String> inputs = new LinkedHashSet<>(graph.inputs());
    if (model.irVersion() < OnnxFormat.FIRST_IR_WITH_OVERRIDES) {
      inputs.addAll(graph.initializers().keySet());
    }
    inputs.forEach(name -> proto.addInput(valueInfo(graph, name)));
    graph.outputs().forEach(name -> proto.addOutput(valueInfo(graph, name)));
    Set<String> outputs = new HashSet<>(graph.outputs());
    for (Node node : graph.nodes()) {
      proto.addNode(node(node));
      node.outputs().stream()
          .filter(name -> !outputs.contains(name))
          .map(name -> valueInfo(graph, name))
          .filter(ValueInfoProto::hasType)
          .forEach(proto::addValueInfo);
    }
    return proto;
  }

  private static ValueInfoProto valueInfo(Graph graph, String name) {
    ValueInfoProto.Builder info = ValueInfoProto.newBuilder().setName(name);
    graph
        .type(name)
        .map(Types::write)
        .or(
            () ->
                Optional.ofNullable(graph.otherTypes().get(name))
                    .map(type -> type.parse(TypeProto.parser())))
        .ifPresent(info::setType);
    return info.build();
  }

  private NodeProto node(Node node) {
    NodeProto.Builder proto =
        NodeProto.newBuilder()
            .setName(node.name())
            .setOpType(node.op())
            .addAllInput(node.inputs())
            .addAllOutput(node.outputs());
    if (!node.domain().isEmpty()) {
      proto.setDomain(node.domain());
    }
    node.attributes()
        .forEach(
            (key, value) -> {
              if (key.equals(OnnxFormat.OVERLOAD)
                  && value instanceof Attribute.Text(String overload)) {
                proto.setOverload(overload);
              } else {
                proto.addAttribute(attribute(value).setName(key));
              }
            });
    return proto.build();
  }

  private AttributeProto.Builder attribute(Attribute attribute) {
    AttributeProto.Builder proto = AttributeProto.newBuilder();
    return switch (attribute) {
      case Attribute.Int(long value) -> proto.setType(AttributeType.INT).setI(value);
      case Attribute.Real(float value) -> proto.setType(AttributeType.FLOAT).setF(value);
      case Attribute.Text(String value) ->
          proto.setType(AttributeType.STRING).setS(ByteString.copyFromUtf8(value));
      case Attribute.Ints(List<Long> values) ->
          proto.setType(AttributeType.INTS).addAllInts(values);
      case Attribute.Reals(List<Float> values) ->
          proto.setType(AttributeType.FLOATS).addAllFloats(values);
      case Attribute.Texts(List<String> values) ->
          proto
              .setType(AttributeType.STRINGS)
              .addAllStrings(values.stream().map(ByteString::copyFromUtf8).toList());
      case Attribute.Dense(Tensor value) ->
          proto.setType(AttributeType.TENSOR).setT(weights.proto("", value, location));
      case Attribute.Subgraph(Graph value) -> {
        GraphProto.Builder graph = structure(value);
        value
            .initializers()
            .forEach((name, tensor) -> graph.addInitializer(weights.proto(name, tensor, location)));
        yield proto.setType(AttributeType.GRAPH).setG(graph);
      }
      case Attribute.Other(Opaque bytes) -> bytes.parse(AttributeProto.parser()).toBuilder();
    };
  }
}
