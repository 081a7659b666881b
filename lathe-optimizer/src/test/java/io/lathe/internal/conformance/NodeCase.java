package io.lathe.internal.conformance;

import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import com.google.protobuf.ByteString;
import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One of the ONNX project's node conformance cases, in a folder as its package lays them out. */
record NodeCase(
    String name, ModelProto model, Map<String, Value> inputs, Map<String, Value> outputs) {
  private static final String CONSTANT_OPERANDS = "+const";

  /** These take their geometry as floats. */
  private static final Set<String> RESIZES = Set.of("OneHot", "Resize", "Upsample");

  static NodeCase read(Path folder) throws IOException {
    ModelProto model = ModelProto.parseFrom(Files.readAllBytes(folder.resolve("model.onnx")));
    Path data = folder.resolve("test_data_set_0");
    return new NodeCase(
        folder.getFileName().toString().replaceFirst("^test_", ""),
        model,
        values(data, "input", model.getGraph().getInputList()),
        values(data, "output", model.getGraph().getOutputList()));
  }

  private static Map<String, Value> values(Path data, String kind, List<ValueInfoProto> ports)
      throws IOException {
    Map<String, Value> values = new LinkedHashMap<>();
    for (int i = 0; i < ports.size(); i++) {
      Path file = data.resolve(kind + "_" + i + ".pb");
      if (Files.exists(file)) {
        ByteString bytes = ByteString.copyFrom(Files.readAllBytes(file));
        values.put(ports.get(i).getName(), Value.parse(bytes, ports.get(i).getType()));
      }
    }
    return values;
  }

  /** Whether all of its inputs and outputs are tensors, and none narrower than a GPU holds. */
  boolean isOrdinary() {
    return Stream.concat(inputs.values().stream(), outputs.values().stream())
        .allMatch(
            value ->
                value instanceof Value.Single(TensorProto tensor)
                    && Fallback.carries(DataType.ofOnnxCode(tensor.getDataType())));
  }

  /** Whether the expected values come from NumPy's random numbers, which no runtime repeats. */
  boolean isRandom() {
    return name.startsWith("bernoulli")
        || (name.startsWith("training_dropout") && !name.contains("zero_ratio"));
  }

  boolean isVariant() {
    return name.endsWith(CONSTANT_OPERANDS);
  }

  /**
   * Returns the case as an exporter would write it, if that differs: the cases feed shapes, axes
   * and scales as inputs, where real models hold constants.
   */
  Optional<NodeCase> withConstantOperands() {
    GraphProto.Builder graph = model.getGraph().toBuilder().clearInput();
    boolean resizes = graph.getNodeList().stream().anyMatch(n -> RESIZES.contains(n.getOpType()));
    Map<String, Value> left = new LinkedHashMap<>(inputs);
    for (ValueInfoProto input : model.getGraph().getInputList()) {
      if (graph.getInputCount() > 0
          && inputs.get(input.getName()) instanceof Value.Single(TensorProto tensor)
          && (resizes || isIndex(DataType.ofOnnxCode(tensor.getDataType())))) {
        graph.addInitializer(tensor.toBuilder().setName(input.getName()));
        left.remove(input.getName());
      } else {
        graph.addInput(input);
      }
    }
    return left.size() == inputs.size()
        ? Optional.empty()
        : Optional.of(
            new NodeCase(name + CONSTANT_OPERANDS, withGraph(model, graph), left, outputs));
  }

  /** Returns its schedule in FP32, if all of it lowers to the GPU. */
  Optional<Schedule> lower(Path scratch) throws IOException {
    Model read = Model.read(Files.write(scratch.resolve("model"), model.toByteArray()));
    Map<String, Shape> shapes = Schedule.shapes(tensors(inputs, scratch.resolve("inputs")));
    try {
      OnnxModel fixed =
          DeviceGraphs.specialize(new Rewriter(new OrtEvaluator()), read.onnx(), shapes, false);
      return new Support(fixed).refusal().isPresent()
          ? Optional.empty()
          : Optional.of(Lowering.lower(fixed, Style.PLAIN));
    } catch (RuntimeException e) {
      throw new AssertionError("lowering crashes on " + name, e);
    }
  }

  private static boolean isIndex(DataType type) {
    return type == DataType.INT64 || type == DataType.INT32;
  }

  /** Returns a model whose IR version allows initializers that are not inputs. */
  static ModelProto withGraph(ModelProto model, GraphProto.Builder graph) {
    return model.toBuilder()
        .setIrVersion(Math.max(4, model.getIrVersion()))
        .setGraph(graph)
        .build();
  }

  /** Decodes the values of a case, by way of a file. */
  static Map<String, Tensor> tensors(Map<String, Value> values, Path file) throws IOException {
    GraphProto.Builder graph = GraphProto.newBuilder();
    Map<String, TensorProto> parts = new LinkedHashMap<>();
    values.forEach((name, value) -> value.flatten(name, parts));
    parts.forEach((name, tensor) -> graph.addInitializer(tensor.toBuilder().setName(name)));
    ModelProto holder =
        ModelProto.newBuilder()
            .addOpsetImport(OperatorSetIdProto.newBuilder().setVersion(21))
            .build();
    return OnnxReader.read(Files.write(file, withGraph(holder, graph).toByteArray()))
        .graph()
        .initializers();
  }
}
