package io.lathe.internal.conformance;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.AttributeProto.AttributeType;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.TypeProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import io.lathe.tensor.DataType;
import java.util.List;
import java.util.Optional;

/**
 * Makes a model that checks itself out of a case whose values no plan can carry, such as sequences
 * and 4-bit integers. Its inputs become constants, and its outputs become pairs of ordinary
 * tensors: what was computed, then what is expected.
 */
final class SealedModel {
  private final GraphProto.Builder graph;
  private int names;

  private SealedModel(GraphProto original) {
    graph = original.toBuilder().clearInput().clearOutput().clearNode();
  }

  /** Seals the case's own model, or what Lathe made of it. */
  static ModelProto of(ModelProto model, NodeCase test) {
    GraphProto original = model.getGraph();
    SealedModel sealed = new SealedModel(original);
    for (ValueInfoProto input : original.getInputList()) {
      sealed.define(input.getName(), test.inputs().get(input.getName()), input.getType());
    }
    sealed.graph.addAllNode(original.getNodeList());
    // Without the declared types, ONNX Runtime would not notice that one is wrong.
    sealed.graph.addAllValueInfo(original.getOutputList());
    for (int i = 0; i < original.getOutputCount(); i++) {
      String name = test.model().getGraph().getOutput(i).getName();
      sealed.expect(name, test.outputs().get(name));
    }
    return NodeCase.withGraph(model, sealed.graph);
  }

  private String define(String name, Value value, TypeProto type) {
    switch (value) {
      case Value.Single(TensorProto tensor) -> constant(name, tensor);
      case Value.Sequence(List<Value> elements) -> {
        TypeProto inner = type.getSequenceType().getElemType();
        List<String> parts = elements.stream().map(each -> define(fresh(), each, inner)).toList();
        if (parts.isEmpty()) {
          node("SequenceEmpty", parts, name)
              .addAttribute(integer("dtype", inner.getTensorType().getElemType()));
        } else {
          node("SequenceConstruct", parts, name);
        }
      }
      case Value.Maybe(Optional<Value> content) -> {
        TypeProto inner = type.getOptionalType().getElemType();
        node("Optional", content.map(each -> define(fresh(), each, inner)).stream().toList(), name)
            .addAttribute(
                AttributeProto.newBuilder()
                    .setName("type")
                    .setType(AttributeType.TYPE_PROTO)
                    .setTp(inner));
      }
    }
    return name;
  }

  private void expect(String actual, Value expected) {
    switch (expected) {
      case Value.Single(TensorProto tensor) -> {
        for (String value : List.of(actual, constant(fresh(), tensor))) {
          String output = value;
          int type = tensor.getDataType();
          if (!expected.isOrdinary()) {
            output = fresh();
            type = DataType.FLOAT32.onnxCode();
            node("Cast", List.of(value), output).addAttribute(integer("to", type));
          }
          graph
              .addOutputBuilder()
              .setName(output)
              .getTypeBuilder()
              .getTensorTypeBuilder()
              .setElemType(type);
        }
      }
      case Value.Sequence(List<Value> elements) -> {
        expect(apply("SequenceLength", actual), new Value.Single(scalar(elements.size())));
        for (int i = 0; i < elements.size(); i++) {
          expect(apply("SequenceAt", actual, constant(fresh(), scalar(i))), elements.get(i));
        }
      }
      case Value.Maybe(Optional<Value> content) -> {
        TensorProto present =
            TensorProto.newBuilder()
                .setDataType(DataType.BOOL.onnxCode())
                .addInt32Data(content.isPresent() ? 1 : 0)
                .build();
        expect(apply("OptionalHasElement", actual), new Value.Single(present));
        content.ifPresent(value -> expect(apply("OptionalGetElement", actual), value));
      }
    }
  }

  private String constant(String name, TensorProto tensor) {
    graph.addInitializer(tensor.toBuilder().setName(name));
    return name;
  }

  private String apply(String op, String... inputs) {
    return node(op, List.of(inputs), fresh()).getOutput(0);
  }

  private NodeProto.Builder node(String op, List<String> inputs, String output) {
    return graph.addNodeBuilder().setOpType(op).addAllInput(inputs).addOutput(output);
  }

  private String fresh() {
    return "sealed." + names++;
  }

  private static TensorProto scalar(long value) {
    return TensorProto.newBuilder()
        .setDataType(DataType.INT64.onnxCode())
        .addInt64Data(value)
        .build();
  }

  private static AttributeProto.Builder integer(String name, long value) {
    return AttributeProto.newBuilder().setName(name).setType(AttributeType.INT).setI(value);
  }
}
