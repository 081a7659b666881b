package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.SparseTensorProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import com.google.protobuf.ByteString;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Opaque;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Builds and checks one graph; each subgraph gets a reader of its own. */
final class GraphReader {
  private final long irVersion;
  private final TensorReader tensors;
  private final int depth;

  private final Map<String, Tensor> initializers = new LinkedHashMap<>();
  private final Set<String> defined = new HashSet<>();
  private final Map<String, TensorType> types = new LinkedHashMap<>();
  private final Map<String, Opaque> otherTypes = new LinkedHashMap<>();

  /** The values that an enclosing graph must define, each with the first thing that needs it. */
  private final Map<String, String> captures = new LinkedHashMap<>();

  GraphReader(long irVersion, TensorReader tensors, int depth) {
    if (depth > OnnxFormat.MAX_NESTING) {
      throw OnnxFormat.tooDeep();
    }
    this.irVersion = irVersion;
    this.tensors = tensors;
    this.depth = depth;
  }

  void addInitializer(String name, Tensor value) {
    define(name);
    initializers.put(name, value);
  }

  Graph read(GraphProto proto) {
    for (TensorProto tensor : proto.getInitializerList()) {
      addInitializer(tensor.getName(), tensors.read(tensor));
    }
    for (SparseTensorProto tensor : proto.getSparseInitializerList()) {
      addInitializer(tensor.getValues().getName(), tensors.read(tensor));
    }
    List<String> inputs = readInputs(proto);
    List<Node> nodes = readNodes(proto.getNodeList());
    List<String> outputs = proto.getOutputList().stream().map(ValueInfoProto::getName).toList();
    outputs.forEach(name -> use(name, "an output of the graph"));
    if (depth == 0 && !captures.isEmpty()) {
      Map.Entry<String, String> first = captures.entrySet().iterator().next();
      throw new BadInputException(
          "value '%s', %s, is not defined".formatted(first.getKey(), first.getValue()));
    }
    proto.getOutputList().forEach(this::declareComputed);
    proto.getValueInfoList().forEach(this::declareComputed);
    return new Graph(proto.getName(), inputs, outputs, nodes, initializers, types, otherTypes);
  }

  private List<String> readInputs(GraphProto proto) {
    List<String> inputs = new ArrayList<>();
    Set<String> listed = new HashSet<>();
    for (ValueInfoProto input : proto.getInputList()) {
      String name = input.getName();
      if (!listed.add(name) || !initializers.containsKey(name)) {
        define(name);
      } else if (irVersion < OnnxFormat.FIRST_IR_WITH_OVERRIDES) {
        continue;
      }
      inputs.add(name);
      declare(input);
    }
    return inputs;
  }

  private List<Node> readNodes(List<NodeProto> protos) {
    List<String> names = uniqueNames(protos);
    List<NodeOrder.Reader> nodes = new ArrayList<>();
    Map<String, Integer> producers = new HashMap<>();
    for (int i = 0; i < protos.size(); i++) {
      nodes.add(readNode(protos.get(i), names.get(i)));
      for (String output : protos.get(i).getOutputList()) {
        if (!output.isEmpty()) {
          define(output);
          producers.put(output, i);
        }
      }
    }
    for (NodeOrder.Reader reader : nodes) {
      reader.reads().forEach(value -> use(value, "read by " + reader.node()));
    }
    return NodeOrder.sort(nodes, producers);
  }

  /** Keeps each name at its first use, and makes the others from the node's position. */
  private static List<String> uniqueNames(List<NodeProto> nodes) {
    Set<String> taken = new HashSet<>();
    nodes.forEach(node -> taken.add(node.getName()));
    Set<String> used = new HashSet<>(Set.of(""));
    List<String> names = new ArrayList<>();
    for (NodeProto node : nodes) {
      String name = node.getName();
      if (!used.add(name)) {
        name = (name.isEmpty() ? node.getOpType() : name) + "_" + names.size();
        while (!taken.add(name)) {
          name += "_";
        }
      }
      names.add(name);
    }
    return names;
  }

  private NodeOrder.Reader readNode(NodeProto proto, String name) {
    if (proto.getOpType().isEmpty() || proto.getOutputCount() == 0) {
      throw new BadInputException("node '" + name + "' lacks an operator or an output");
    }
    List<String> reads = new ArrayList<>(proto.getInputList());
    reads.removeIf(String::isEmpty);
    Map<String, Attribute> attributes = new LinkedHashMap<>();
    for (AttributeProto attribute : proto.getAttributeList()) {
      if (attributes.put(attribute.getName(), readAttribute(attribute, reads)) != null) {
        throw new BadInputException(
            "node '" + name + "' sets attribute '" + attribute.getName() + "' twice");
      }
    }
    if (!proto.getOverload().isEmpty()) {
      attributes.put(OnnxFormat.OVERLOAD, new Attribute.Text(proto.getOverload()));
    }
    String domain = OnnxFormat.domain(proto.getDomain());
    return new NodeOrder.Reader(
        new Node(
            name,
            domain,
            proto.getOpType(),
            proto.getInputList(),
            proto.getOutputList(),
            attributes),
        reads);
  }

  private Attribute readAttribute(AttributeProto proto, List<String> reads) {
    return switch (proto.getType()) {
      case INT -> new Attribute.Int(proto.getI());
      case FLOAT -> new Attribute.Real(proto.getF());
      case INTS -> new Attribute.Ints(List.copyOf(proto.getIntsList()));
      case FLOATS -> new Attribute.Reals(List.copyOf(proto.getFloatsList()));
      case STRING ->
          proto.getS().isValidUtf8()
              ? new Attribute.Text(proto.getS().toStringUtf8())
              : other(proto);
      case STRINGS ->
          proto.getStringsList().stream().allMatch(ByteString::isValidUtf8)
              ? new Attribute.Texts(
                  proto.getStringsList().stream().map(ByteString::toStringUtf8).toList())
              : other(proto);
      case TENSOR -> new Attribute.Dense(tensors.read(proto.getT()));
      case GRAPH -> {
        GraphReader inner = new GraphReader(irVersion, tensors, depth + 1);
        Graph graph = inner.read(proto.getG());
        reads.addAll(inner.captures.keySet());
        yield new Attribute.Subgraph(graph);
      }
      default -> other(proto);
    };
  }

  private Attribute other(AttributeProto proto) {
    return new Attribute.Other(new Opaque(tensors.selfContained(proto).toByteArray()));
  }

  private void define(String value) {
    if (value.isEmpty()) {
      throw new BadInputException("an input or initializer has no name");
    }
    if (!defined.add(value)) {
      throw new BadInputException("value '" + value + "' is defined twice");
    }
  }

  private void use(String value, String user) {
    if (!defined.contains(value)) {
      captures.putIfAbsent(value, user);
    }
  }

  /** An initializer has its own type, and files often describe values that are long gone. */
  private void declareComputed(ValueInfoProto info) {
    String name = info.getName();
    if (!initializers.containsKey(name) && (defined.contains(name) || captures.containsKey(name))) {
      declare(info);
    }
  }

  private void declare(ValueInfoProto info) {
    Optional<TensorType> type = Types.read(info.getType());
    if (type.isPresent()) {
      types.putIfAbsent(info.getName(), type.orElseThrow());
    } else if (info.hasType()) {
      otherTypes.putIfAbsent(info.getName(), new Opaque(info.getType().toByteArray()));
    }
  }
}
