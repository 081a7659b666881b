package io.lathe.internal.openvino;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.plan.IndexWatch;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * A model whose indices are checked after each call. OpenVINO checks none itself: its Gather gives
 * zeros for one outside the table, and its other operators may touch memory there.
 */
final class GuardedIndices {
  private final IndexWatch watch;
  private final Model model;
  private final Names names;
  private final List<Node> nodes = new ArrayList<>();

  GuardedIndices(Model original) {
    Graph graph = original.onnx().graph();
    graph.nodes().forEach(node -> requireNoneWithin(node, graph));
    List<Node> doubtful = IndexWatch.doubtful(graph);
    watch = new IndexWatch(original.onnx(), doubtful);
    OnnxModel watched = watch.model();
    names = new Names(watched.graph());
    for (Node node : watched.graph().nodes()) {
      nodes.add(!node.is("Gather") && doubtful.contains(node) ? clamped(node, graph) : node);
    }
    model =
        nodes.size() == graph.nodes().size()
            ? original
            : Model.of(watched.withGraph(watched.graph().withNodes(nodes)));
  }

  /** Returns the model to compile. */
  Model model() {
    return model;
  }

  /** Returns the original's outputs, or throws for an index outside its table. */
  Map<String, Tensor> check(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
    return watch.check(inputs, outputs);
  }

  private static void requireNoneWithin(Node node, Graph outer) {
    for (Graph body : Subgraphs.of(node)) {
      Graph open = Subgraphs.within(outer, body);
      List<Node> doubtful = IndexWatch.doubtful(open);
      if (!doubtful.isEmpty()) {
        throw new UnsupportedModelException(
            "OpenVINO would not notice a bad index at %s, in the body of %s"
                .formatted(doubtful.getFirst(), node));
      }
      body.nodes().forEach(inner -> requireNoneWithin(inner, open));
    }
  }

  private Node clamped(Node node, Graph graph) {
    String sizes = op("Gather", Map.of(), op("Shape", Map.of(), node.input(0)), axes(node, graph));
    String last = op("Sub", Map.of(), sizes, constant(Tensor.ofLongs(Shape.of(), 1)));
    Attribute wide = new Attribute.Int(DataType.INT64.onnxCode());
    String below = op("Min", Map.of(), op("Cast", Map.of("to", wide), node.input(1)), last);
    List<String> inputs = new ArrayList<>(node.inputs());
    inputs.set(1, op("Max", Map.of(), below, op("Neg", Map.of(), sizes)));
    return node.withInputs(inputs);
  }

  private String axes(Node node, Graph graph) {
    if (!IndexWatch.takesCoordinates(node)) {
      return constant(Tensor.ofLongs(Shape.of(), node.intAttribute("axis", 0)));
    }
    List<Dim> dims = graph.type(node.input(1)).flatMap(TensorType::dims).orElse(List.of());
    if (dims.isEmpty() || !(dims.getLast() instanceof Dim.Fixed(long count))) {
      throw new UnsupportedModelException("OpenVINO would not notice a bad index at " + node);
    }
    long first = node.intAttribute("batch_dims", 0);
    return constant(
        Tensor.ofLongs(Shape.of(count), LongStream.range(first, first + count).toArray()));
  }

  private String constant(Tensor value) {
    return op("Constant", Map.of("value", new Attribute.Dense(value)));
  }

  private String op(String op, Map<String, Attribute> attributes, String... operands) {
    String name = names.fresh("guard_" + op + "_" + nodes.size());
    nodes.add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
    return name;
  }
}
