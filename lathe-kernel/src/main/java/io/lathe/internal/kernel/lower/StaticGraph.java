package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The questions that lowering asks of a graph whose shapes are fixed. */
final class StaticGraph {
  /** Kernels count elements in 32 bits, and round counts up to whole tiles. */
  private static final long MAX_ELEMENTS = Integer.MAX_VALUE - (1 << 20);

  private final OnnxModel model;
  private final Fp8Scope fp8;
  private final Set<String> outputs;
  private final GraphIndex index;

  StaticGraph(OnnxModel model) {
    this(model, Fp8Scope.LARGE);
  }

  StaticGraph(OnnxModel model, Fp8Scope fp8) {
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
    Optional<TensorType> known = graph().type(value).filter(type -> type.shape().isPresent());
    if (known.isEmpty()) {
      return Optional.of("its shape is not known before the call");
    }
    if (shape(value).size() > MAX_ELEMENTS) {
      return Optional.of("its shape " + shape(value) + " has 2^31 elements or more");
    }
    DataType type = known.get().dataType();
    return Support.when(ElementType.of(type).isEmpty(), "it is of type " + type);
  }

  Shape shape(String value) {
    return graph().type(value).flatMap(TensorType::shape).orElseThrow();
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
