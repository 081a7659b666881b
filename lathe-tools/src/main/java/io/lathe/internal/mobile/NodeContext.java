package io.lathe.internal.mobile;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A node in its graph, with what an accelerator would ask about it. */
final class NodeContext {
  private static final Set<String> PRODUCTS = Set.of("Conv", "ConvTranspose", "Gemm", "MatMul");

  final Node node;
  final int opset;
  private final Graph graph;
  private final GraphIndex index;
  private final List<NodeContext> all;

  private NodeContext(Node node, OnnxModel model, GraphIndex index, List<NodeContext> all) {
    this.node = node;
    this.opset = model.opset();
    this.graph = model.graph();
    this.index = index;
    this.all = all;
  }

  /** Returns the sites of a model whose types have been inferred, in its nodes' order. */
  static List<NodeContext> of(OnnxModel model) {
    GraphIndex index = new GraphIndex(model.graph().nodes());
    List<NodeContext> sites = new ArrayList<>();
    model.graph().nodes().forEach(node -> sites.add(new NodeContext(node, model, index, sites)));
    return sites;
  }

  /** Whether a node is a convolution or a matrix product on floats. */
  static boolean isProduct(Node node) {
    return node.domain().isEmpty() && PRODUCTS.contains(node.op());
  }

  /** Returns the operator, after its domain unless that is the standard one. */
  String operator() {
    return node.domain().isEmpty() ? node.op() : node.domain() + ":" + node.op();
  }

  Stream<NodeContext> sources() {
    return operands().mapToObj(this::source).flatMap(Optional::stream);
  }

  List<NodeContext> readers() {
    return node.outputs().stream()
        .flatMap(value -> index.readers(value).stream())
        .map(this::site)
        .distinct()
        .toList();
  }

  Optional<NodeContext> source(int operand) {
    return name(operand).flatMap(index::producer).map(this::site);
  }

  IntStream operands() {
    return IntStream.range(0, node.inputs().size()).filter(node::hasInput);
  }

  /** Whether this is the float operator in a group that stands for a quantized one. */
  boolean isQuantized() {
    List<NodeContext> readers = readers();
    return readers.size() == 1
        && readers.getFirst().node.is("QuantizeLinear")
        && !graph.outputs().contains(node.output())
        && dequantizer(0).isPresent()
        && operands()
            .allMatch(
                i ->
                    dequantizer(i).isPresent()
                        || !has(i, DataType.FLOAT32)
                        || (node.is("Resize") && i > 0));
  }

  /** Whether an operand is stored as one of these types: for a quantized group, its integers. */
  boolean stores(int operand, DataType type) {
    return isQuantized()
        ? dequantizer(operand).filter(s -> s.has(0, type)).isPresent()
        : has(operand, type);
  }

  /** Whether an operand of a quantized group has a scale for each channel. */
  boolean isPerChannel(int operand) {
    return dequantizer(operand)
        .flatMap(site -> site.constant(1))
        .filter(scale -> scale.shape().size() > 1)
        .isPresent();
  }

  boolean has(int operand, DataType type) {
    return type(operand).filter(known -> known.dataType() == type).isPresent();
  }

  /** Whether an operand is left out or constant. A quantized group may dequantize it. */
  boolean isConstant(int operand) {
    return !node.hasInput(operand)
        || constant(operand).isPresent()
        || (isQuantized() && dequantizer(operand).flatMap(site -> site.constant(0)).isPresent());
  }

  Optional<Tensor> constant(int operand) {
    return name(operand).flatMap(graph::constant);
  }

  /** Returns an operand's axes, if their number is known. */
  Optional<List<Dim>> dims(int operand) {
    return type(operand).flatMap(TensorType::dims);
  }

  /** Returns an operand's rank, or -1 if it is not known. */
  int rank(int operand) {
    return dims(operand).map(List::size).orElse(-1);
  }

  /** Whether an operand's axes from {@code first} on have fixed sizes. */
  boolean isFixed(int operand, int first) {
    return dims(operand)
        .filter(dims -> dims.stream().skip(first).allMatch(Dim.Fixed.class::isInstance))
        .isPresent();
  }

  private NodeContext site(Node other) {
    return all.get(index.position(other));
  }

  private Optional<NodeContext> dequantizer(int operand) {
    return source(operand).filter(site -> site.node.is("DequantizeLinear"));
  }

  private Optional<TensorType> type(int operand) {
    return name(operand).flatMap(graph::type);
  }

  private Optional<String> name(int operand) {
    return node.hasInput(operand) ? Optional.of(node.input(operand)) : Optional.empty();
  }
}
