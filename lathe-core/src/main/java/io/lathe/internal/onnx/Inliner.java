package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.FunctionProto;
import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.graph.Subgraphs;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Replaces the calls of a model's own functions by their bodies, in subgraphs too. */
final class Inliner {
  private final OnnxModel model;
  private final Predicate<Node> kept;
  private final Map<String, Integer> opsets;
  private final Map<Key, FunctionProto> functions = new HashMap<>();

  /** A function that calls itself stays a call, which every runtime refuses. */
  private final Set<Key> open = new HashSet<>();

  private int calls;

  private record Key(String domain, String name, String overload) {}

  Inliner(OnnxModel model, List<FunctionProto> all, Predicate<Node> kept) {
    this.kept = kept;
    this.model = model;
    this.opsets = new LinkedHashMap<>(model.opsets());
    all.forEach(
        f ->
            functions.put(
                new Key(OnnxFormat.domain(f.getDomain()), f.getName(), f.getOverload()), f));
  }

  OnnxModel result() {
    Graph graph = inline(model.graph());
    return new OnnxModel(model.irVersion(), opsets, graph, model.rest());
  }

  private Graph inline(Graph graph) {
    List<Node> nodes = new ArrayList<>();
    graph.nodes().forEach(node -> inline(node, nodes));
    return graph.withNodes(nodes);
  }

  private void inline(Node node, List<Node> into) {
    Key key = new Key(node.domain(), node.op(), node.textAttribute(OnnxFormat.OVERLOAD, ""));
    FunctionProto function = functions.get(key);
    if (function == null || kept.test(node) || !open.add(key)) {
      into.add(Subgraphs.map(node, this::inline));
      return;
    }
    function
        .getOpsetImportList()
        .forEach(
            own -> opsets.putIfAbsent(OnnxFormat.domain(own.getDomain()), (int) own.getVersion()));
    new Call(node, function).nodes().forEach(inner -> inline(inner, into));
    open.remove(key);
  }

  private List<Node> read(List<NodeProto> nodes) {
    // The model's reader has made these hold their own tensors, so no file is opened.
    GraphReader reader = new GraphReader(model.irVersion(), new TensorReader(Path.of("none")), 1);
    return reader.read(withUntypedReferences(GraphProto.newBuilder().addAllNode(nodes))).nodes();
  }

  /** Without its type, a reference to the caller's attribute passes the reader as it is. */
  private static GraphProto withUntypedReferences(GraphProto.Builder graph) {
    for (NodeProto.Builder node : graph.getNodeBuilderList()) {
      for (AttributeProto.Builder attribute : node.getAttributeBuilderList()) {
        if (!attribute.getRefAttrName().isEmpty()) {
          attribute.clearType();
        } else if (attribute.hasG()) {
          attribute.setG(withUntypedReferences(attribute.getG().toBuilder()));
        }
      }
    }
    return graph.build();
  }

  /** A function's body, under the names and with the attributes of one call. */
  private final class Call {
    private final Node node;
    private final FunctionProto function;
    private final String prefix;
    private final Map<String, String> operands = new HashMap<>(Map.of("", ""));
    private final Map<String, Attribute> arguments = new HashMap<>();

    Call(Node node, FunctionProto function) {
      this.node = node;
      this.function = function;
      this.prefix = node.name() + "/lathe." + calls++ + "/";
      for (int i = 0; i < function.getInputCount(); i++) {
        operands.put(function.getInput(i), node.hasInput(i) ? node.input(i) : "");
      }
      NodeProto defaults =
          NodeProto.newBuilder()
              .setOpType(node.op())
              .addOutput("")
              .addAllAttribute(function.getAttributeProtoList())
              .build();
      arguments.putAll(read(List.of(defaults)).getFirst().attributes());
      arguments.putAll(node.attributes());
    }

    List<Node> nodes() {
      List<Node> copies = new ArrayList<>();
      for (int i = 0; i < Math.min(node.outputs().size(), function.getOutputCount()); i++) {
        String output = node.outputs().get(i);
        String known =
            output.isEmpty() ? null : operands.putIfAbsent(function.getOutput(i), output);
        if (known != null) {
          copies.add(
              new Node(prefix + i, "", "Identity", List.of(known), List.of(output), Map.of()));
        }
      }
      List<Node> nodes = new ArrayList<>();
      read(function.getNodeList()).forEach(inner -> nodes.add(bind(inner)));
      nodes.addAll(copies);
      return nodes;
    }

    private Node bind(Node inner) {
      Map<String, Attribute> attributes = new LinkedHashMap<>();
      inner
          .attributes()
          .forEach((key, value) -> bind(value).ifPresent(bound -> attributes.put(key, bound)));
      return new Node(
          prefix + inner.name(),
          inner.domain(),
          inner.op(),
          names(inner.inputs()),
          names(inner.outputs()),
          attributes);
    }

    private Optional<Attribute> bind(Attribute attribute) {
      return switch (attribute) {
        case Attribute.Subgraph(Graph body) -> Optional.of(new Attribute.Subgraph(bind(body)));
        case Attribute.Other(Opaque proto) when !reference(proto).isEmpty() ->
            Optional.ofNullable(arguments.get(reference(proto)));
        default -> Optional.of(attribute);
      };
    }

    private Graph bind(Graph body) {
      return new Graph(
          body.name(),
          names(body.inputs()),
          names(body.outputs()),
          body.nodes().stream().map(this::bind).toList(),
          renamed(body.initializers()),
          renamed(body.types()),
          renamed(body.otherTypes()));
    }

    private <T> Map<String, T> renamed(Map<String, T> byValue) {
      Map<String, T> renamed = new LinkedHashMap<>();
      byValue.forEach((value, what) -> renamed.put(name(value), what));
      return renamed;
    }

    private List<String> names(List<String> values) {
      return values.stream().map(this::name).toList();
    }

    private String name(String value) {
      return operands.getOrDefault(value, prefix + value);
    }
  }

  private static String reference(Opaque attribute) {
    return attribute.parse(AttributeProto.parser()).getRefAttrName();
  }
}
