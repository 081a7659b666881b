package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The questions that lowering asks of a graph whose sizes are known, as numbers or in terms of
 * symbols.
 */
final class SizedGraph {
  private final OnnxModel model;
  private final Fp8Scope fp8;
  private final Set<String> outputs;
  private final GraphIndex index;

  /** The axes of each value of a model with open sizes; empty for any other. */
  private final Map<String, List<Size>> open;

  /** The elements of the values that are made of open sizes. */
  private final Map<String, List<Size>> computed;

  SizedGraph(OnnxModel model) {
    this(model, Fp8Scope.LARGE);
  }

  SizedGraph(OnnxModel model, Fp8Scope fp8) {
    this(model, fp8, Map.of());
  }

  SizedGraph(OpenModel model, Fp8Scope fp8) {
    this(model.model(), fp8, model.sizes());
  }

  private SizedGraph(OnnxModel model, Fp8Scope fp8, Map<String, List<Size>> open) {
    this.open = open;
    this.computed =
        model.graph().nodes().stream()
            .filter(SizesNodes::is)
            .collect(Collectors.toMap(Node::output, SizesNodes::values));
    this.model = model;
    this.fp8 = fp8;
    this.outputs = Set.copyOf(model.graph().outputs());
    this.index = new GraphIndex(model.graph().nodes());
  }

  /** Returns a node's operator, with its domain in front unless that is the standard one. */
  static String operator(Node node) {
    return node.domain().isEmpty() ? node.op() : node.domain() + "." + node.op();
  }

  Graph graph() {
    return model.graph();
  }

  /** Returns the nodes but those that only state sizes, which whoever reads them works out. */
  List<Node> nodes() {
    return graph().nodes().stream()
        .filter(node -> node.outputs().stream().noneMatch(this::isSizes))
        .toList();
  }

  boolean isSizes(String value) {
    return computed.containsKey(value);
  }

  /** Returns the elements of a constant, or of a value that is made of open sizes. */
  List<Size> sizes(String value) {
    return Optional.ofNullable(computed.get(value))
        .orElseGet(() -> Size.listOf(graph().constant(value).orElseThrow().toLongs()));
  }

  Fp8Scope fp8() {
    return fp8;
  }

  int opset() {
    return model.opset();
  }

  Optional<Node> producer(String value) {
    return index.producer(value);
  }

  List<Node> readers(String value) {
    return index.readers(value);
  }

  int useCount(String value) {
    return index.useCount(value);
  }

  boolean isOutput(String value) {
    return outputs.contains(value);
  }

  /** Whether anything needs an output of the node other than its first. */
  boolean usesLaterOutputs(Node node) {
    return node.outputs().stream()
        .skip(1)
        .anyMatch(value -> !value.isEmpty() && (isOutput(value) || useCount(value) > 0));
  }

  /** Returns why no buffer can hold a value. Otherwise it has a shape and a type. */
  Optional<String> whyNotHeld(String value) {
    Optional<TensorType> known =
        graph().type(value).filter(type -> type.shape().isPresent() || open.containsKey(value));
    if (known.isEmpty()) {
      return Optional.of("its shape is not known before the call");
    }
    if (dims(value).isFixed() && shape(value).size() > Buffer.MAX_ELEMENTS) {
      return Optional.of("its shape " + shape(value) + " has 2^31 elements or more");
    }
    DataType type = known.get().dataType();
    return Support.when(ElementType.of(type).isEmpty(), "it is of type " + type);
  }

  Dims dims(String value) {
    return Optional.ofNullable(open.get(value))
        .map(Dims::new)
        .orElseGet(() -> Dims.of(graph().type(value).flatMap(TensorType::shape).orElseThrow()));
  }

  /** Returns the shape of a value whose sizes are fixed. */
  Shape shape(String value) {
    return dims(value).fixed();
  }

  ElementType type(String value) {
    return graph().type(value).map(TensorType::dataType).flatMap(ElementType::of).orElseThrow();
  }

  /** Returns the refusal of a node that has one of these inputs, but not as a constant. */
  Optional<String> unlessConstant(Node node, int... inputs) {
    return IntStream.of(inputs)
        .filter(index -> node.hasInput(index) && graph().constant(node.input(index)).isEmpty())
        .mapToObj(index -> "its input " + index + " is not a constant")
        .findFirst();
  }

  /** Does the same, but takes what is made of open sizes too. */
  Optional<String> unlessSizes(Node node, int... inputs) {
    return unlessConstant(
        node,
        IntStream.of(inputs).filter(i -> node.hasInput(i) && !isSizes(node.input(i))).toArray());
  }

  /** Returns the refusal of a node that has one of these inputs with an open size. */
  Optional<String> unlessFixed(Node node, int... inputs) {
    return IntStream.of(inputs)
        .filter(index -> node.hasInput(index) && !dims(node.input(index)).isFixed())
        .mapToObj(index -> "its input " + index + " has an open size")
        .findFirst();
  }

  /** Returns an input of a node that has to be known before the call. */
  Tensor constantInput(Node node, int index) {
    return graph().constant(node.input(index)).orElseThrow();
  }

  /** Returns integers that older opsets give as an attribute and newer ones as an input. */
  Optional<long[]> integers(Node node, String attribute, int input) {
    return node.hasInput(input)
        ? Optional.of(constantInput(node, input).toLongs())
        : node.intsAttribute(attribute);
  }
}
