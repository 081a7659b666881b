package io.lathe.internal.decompose;

import io.lathe.internal.fuse.Splice;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Integers;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What takes the place of one node: its operands and attributes as a definition reads them, and the
 * results that it gives. The nodes are of the model's own opset, so ONNX Runtime can run any of
 * them. Each must have sizes that follow from those of its operands, so a node whose operands do
 * not fit each other stays, and gets ONNX Runtime's error.
 */
final class Body {
  /** The first opset that has an operator, for those in bodies that opset 7 lacks. */
  private static final Map<String, Integer> SINCE =
      Map.of(
          "Expand", 8,
          "IsNaN", 9,
          "Where", 9,
          "DequantizeLinear", 10,
          "QuantizeLinear", 10,
          "GatherElements", 11,
          "Range", 11,
          "Round", 11);

  /** A node with any other type of operand runs in ONNX Runtime, where it is best left whole. */
  private static final Set<DataType> TYPES =
      Set.of(
          DataType.FLOAT32,
          DataType.FLOAT16,
          DataType.INT64,
          DataType.INT32,
          DataType.INT8,
          DataType.UINT8,
          DataType.BOOL);

  /** Thrown where a body does not cover a node, which then stays as it is. */
  static final class Unfit extends RuntimeException {
    private static final long serialVersionUID = 1;

    Unfit() {
      super(null, null, false, false);
    }
  }

  final Node node;
  final GraphEditor graph;
  final Splice splice;
  private final Map<String, String> results = new HashMap<>();
  private boolean widened;

  Body(Node node, GraphEditor graph) {
    this.node = node;
    this.graph = graph;
    this.splice = new Splice(node, graph);
  }

  static void require(boolean condition) {
    if (!condition) {
      throw new Unfit();
    }
  }

  static <T> T required(Optional<T> value) {
    return value.orElseThrow(Unfit::new);
  }

  /** Requires two sizes to be equal, which for open ones may become a guard. */
  void requireEqual(Size a, Size b) {
    require(a.equals(b) || graph.assume(Guard.equal(a, b)));
  }

  void requireAtLeast(Size a, Size b) {
    require(graph.assume(Guard.atLeast(a, b)));
  }

  /** Requires that the node has no attribute but these, as a newer one could change its meaning. */
  void understands(String attributes) {
    require(Set.of(attributes.split(" ", -1)).containsAll(node.attributes().keySet()));
  }

  int opset() {
    return graph.opset();
  }

  boolean has(int input) {
    return node.hasInput(input);
  }

  /** Whether the node has any operand from this one on. */
  boolean hasFrom(int input) {
    return IntStream.range(input, node.inputs().size()).anyMatch(this::has);
  }

  BodyValue in(int input) {
    require(has(input));
    BodyValue operand = term(node.input(input));
    require(TYPES.contains(operand.type()));
    return operand;
  }

  /** Returns an operand of floats, in float32. Results are narrowed again if it is float16. */
  BodyValue real(int input) {
    BodyValue operand = in(input);
    require(operand.type().isFloat());
    widened |= operand.type() == DataType.FLOAT16;
    return operand.cast(DataType.FLOAT32);
  }

  Optional<BodyValue> optionalReal(int input) {
    return has(input) ? Optional.of(real(input)) : Optional.empty();
  }

  BodyValue index(int input) {
    require(!in(input).type().isFloat());
    return in(input).cast(DataType.INT64);
  }

  /** Returns an operand that is constant, or is made of open sizes. */
  List<Size> sizes(int input) {
    return in(input).dims().isEmpty() ? List.of() : required(graph.integers(node.input(input)));
  }

  /** Returns a list that older opsets give as an attribute, and newer ones as an input. */
  Optional<long[]> integers(String attribute, int input) {
    return has(input)
        ? Optional.of(new Dims(sizes(input))).map(Body::fixed)
        : node.intsAttribute(attribute);
  }

  static long[] fixed(Dims dims) {
    return dims.sizes().stream().mapToLong(Body::fixed).toArray();
  }

  static long fixed(Size size) {
    require(size.isFixed());
    return size.value();
  }

  long integer(String attribute, long fallback) {
    return node.intAttribute(attribute, fallback);
  }

  /** Returns an attribute that must be set, and above zero. */
  long positive(String attribute) {
    require(integer(attribute, 0) > 0);
    return integer(attribute, 0);
  }

  boolean flag(String attribute) {
    return integer(attribute, 0) != 0;
  }

  float number(String attribute, double fallback) {
    return node.floatAttribute(attribute, (float) fallback);
  }

  BodyValue term(String value) {
    return new BodyValue(this, value, required(splice.knownSizes(value)), splice.dataType(value));
  }

  BodyValue op(String op, Map<String, Attribute> attributes, BodyValue... operands) {
    require(opset() >= SINCE.getOrDefault(op, 0));
    return term(
        splice.op(op, attributes, Stream.of(operands).map(BodyValue::name).toArray(String[]::new)));
  }

  BodyValue op(String op, BodyValue... operands) {
    return op(op, Map.of(), operands);
  }

  /** Returns those of the node's attributes that have one of these names. */
  Map<String, Attribute> attributes(String names) {
    Map<String, Attribute> kept = new HashMap<>(node.attributes());
    kept.keySet().retainAll(List.of(names.split(" ", -1)));
    return kept;
  }

  static Map<String, Attribute> with(String attribute, long value) {
    return Map.of(attribute, new Attribute.Int(value));
  }

  BodyValue constant(Tensor value) {
    return term(splice.constant(value));
  }

  BodyValue scalar(DataType type, double value) {
    return Integers.isFoldable(type)
        ? constant(Integers.tensor(type, Shape.of(), _ -> (long) value))
        : term(splice.number(DataType.FLOAT32, value)).cast(type);
  }

  BodyValue scalar(double value) {
    return scalar(DataType.FLOAT32, value);
  }

  BodyValue list(List<Size> sizes) {
    return term(splice.list(sizes));
  }

  BodyValue list(long... values) {
    return term(splice.longs(values));
  }

  /** Returns a size as an int64 scalar. */
  BodyValue size(Size size) {
    return list(List.of(size)).reshape();
  }

  /** Returns 0, 1, ... in int64, along an axis that has so many of size 1 after it. */
  BodyValue range(Size count, int later) {
    require(!count.is(0));
    BodyValue all =
        count.isFixed()
            ? list(LongStream.range(0, count.value()).toArray())
            : op("Range", size(Size.ZERO), size(count), size(Size.ONE));
    return all.trailing(later);
  }

  /** Joins the parts that are not empty. */
  BodyValue concat(int axis, BodyValue... parts) {
    BodyValue[] full =
        Stream.of(parts).filter(part -> !part.dim(axis).is(0)).toArray(BodyValue[]::new);
    require(full.length > 0);
    return op("Concat", with("axis", full[0].axis(axis)), full);
  }

  /** Whether anything reads a result. */
  boolean wants(int output) {
    return output < node.outputs().size()
        && !node.outputs().get(output).isEmpty()
        && graph.isUsed(node.outputs().get(output));
  }

  /** Gives a result, in the type that the operator gives it. */
  void give(int output, BodyValue value) {
    if (wants(output)) {
      String name = node.outputs().get(output);
      DataType computed = value.type().isFloat() && widened ? DataType.FLOAT16 : value.type();
      DataType type =
          graph.type(name).map(TensorType::dataType).filter(DataType::isFloat).orElse(computed);
      results.put(name, value.cast(type).name());
    }
  }

  /** Gives a result if anything reads it. */
  void give(int output, Supplier<BodyValue> value) {
    if (wants(output)) {
      give(output, value.get());
    }
  }

  Outcome finish() {
    require(
        IntStream.range(0, node.outputs().size())
            .allMatch(i -> !wants(i) || results.containsKey(node.outputs().get(i))));
    return splice.finish(results);
  }
}
