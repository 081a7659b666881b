package io.lathe.internal.ops;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;

/**
 * One output of a node, as its operator's rules see it. An accessor throws {@link Undecided} when
 * the thing asked for is unknown or absent.
 *
 * @param subgraphs the facts about each subgraph's outputs, by attribute
 * @param output which of the node's outputs is asked about
 */
record Call(
    Node node,
    int opset,
    Assumptions assumptions,
    Function<String, Optional<Fact>> facts,
    Map<String, List<Optional<Fact>>> subgraphs,
    int output) {

  /** No list of sizes, axes or pads in a real model is longer. */
  private static final long MAX_LIST = 1 << 12;

  boolean has(int input) {
    return node.hasInput(input);
  }

  int inputCount() {
    return node.inputs().size();
  }

  Fact input(int input) {
    return facts.apply(node.input(input)).orElseThrow(Undecided::new);
  }

  DataType type(int input) {
    return input(input).type();
  }

  /** Returns a copy of an input's sizes, for the rule to turn into the output's. */
  List<Size> dims(int input) {
    return new ArrayList<>(input(input).dims().orElseThrow(Undecided::new));
  }

  /** Returns the sizes of an input that must have at least {@code minRank} axes. */
  List<Size> dims(int input, int minRank) {
    List<Size> dims = dims(input);
    Undecided.unless(dims.size() >= minRank);
    return dims;
  }

  int rank(int input) {
    return dims(input).size();
  }

  /** Returns the size of one axis; a negative axis counts from the last. */
  Size dim(int input, long axis) {
    return dims(input).get(axis(axis, rank(input)));
  }

  Tensor constant(int input) {
    return input(input).constant().orElseThrow(Undecided::new);
  }

  /** Returns the elements of a short input whose length is known. */
  List<Size> values(int input) {
    long count = Size.product(dims(input)).value();
    Undecided.unless(count <= MAX_LIST);
    return LongStream.range(0, count).mapToObj(input(input)::element).toList();
  }

  Size scalar(int input) {
    List<Size> values = values(input);
    Undecided.unless(values.size() == 1);
    return values.getFirst();
  }

  /** Returns a list that older opsets give as an attribute, and newer ones as an input. */
  Optional<List<Size>> list(String attribute, int input) {
    return has(input)
        ? Optional.of(values(input))
        : node.intsAttribute(attribute).map(Size::listOf);
  }

  /** Returns the element at a position of an input, broadcasting it if need be. */
  Size element(int input, long[] position) {
    List<Size> dims = dims(input);
    Undecided.unless(dims.size() <= position.length);
    long index = 0;
    for (int axis = 0; axis < dims.size(); axis++) {
      long size = dims.get(axis).value();
      long at = size == 1 ? 0 : position[position.length - dims.size() + axis];
      Undecided.unless(at >= 0 && at < size);
      index = Math.addExact(Math.multiplyExact(index, size), at);
    }
    return input(input).element(index);
  }

  /** Returns the index of a condition that holds in every call, or -1 if none is known to. */
  int choose(Guard... alternatives) {
    return assumptions.choose(List.of(alternatives));
  }

  /** Whether a rule may rely on one size being at least another. */
  boolean assumesAtLeast(Size a, Size b) {
    return choose(Guard.atLeast(a, b)) == 0;
  }

  /** States that the node fails unless the two are equal. */
  void requireEqual(Size a, Size b) {
    Undecided.unless(a.equals(b) || assumptions.admit(Guard.equal(a, b)));
  }

  /** States that the node fails unless the first is at least the second. */
  void requireAtLeast(Size a, Size b) {
    Undecided.unless(assumptions.admit(Guard.atLeast(a, b)));
  }

  /** States that the node fails unless an operand, if it is given, broadcasts to these sizes. */
  void requireBroadcast(int input, List<Size> target) {
    List<Size> own = Undecided.attempt(() -> dims(input)).orElse(List.of());
    requireAtLeast(Size.of(target.size()), Size.of(own.size()));
    for (int back = 1; back <= Math.min(own.size(), target.size()); back++) {
      Size size = own.get(own.size() - back);
      Size full = target.get(target.size() - back);
      if (choose(Guard.equal(size, full), Guard.equal(size, Size.ONE)) < 0) {
        requireEqual(size, full);
      }
    }
  }

  /** States that the node fails unless an axis of an operand, if that is known, has this size. */
  void requireDim(int input, int axis, Size size) {
    Undecided.attempt(() -> dim(input, axis)).ifPresent(own -> requireEqual(own, size));
  }

  /** Returns the quotient of a division that leaves no remainder unless the node fails. */
  Size quotient(Size a, Size b) {
    if (b.is(0) || (a.isFixed() && b.isFixed())) {
      return a.exactQuotient(b).orElseGet(Unknowns::any);
    }
    Size quotient = a.floorDiv(b);
    requireEqual(quotient.times(b), a);
    return quotient;
  }

  long attribute(String key, long fallback) {
    return node.intAttribute(key, fallback);
  }

  /** Returns an attribute that must be set, and above zero. */
  long positive(String key) {
    long value = attribute(key, 0);
    Undecided.unless(value > 0);
    return value;
  }

  /** Returns the element type that an attribute names, if it is set. */
  Optional<DataType> typeAttribute(String key) {
    long code = attribute(key, 0);
    return code == 0 ? Optional.empty() : Optional.of(DataType.ofOnnxCode(code));
  }

  /** Returns the attribute {@code axis} as an index into the first input's axes. */
  int axis(long fallback) {
    return axis(attribute("axis", fallback), rank(0));
  }

  static int axis(long axis, int rank) {
    Undecided.unless(axis >= -rank && axis < rank);
    return (int) (axis < 0 ? axis + rank : axis);
  }

  /** Returns distinct axes, counted from the first. */
  static List<Integer> axes(List<Size> given, int rank) {
    List<Integer> axes = given.stream().map(axis -> axis(axis.value(), rank)).toList();
    Undecided.unless(axes.stream().distinct().count() == axes.size());
    return axes;
  }

  /** Returns the given axes, or else the first {@code count}. */
  static List<Integer> axes(Optional<List<Size>> given, int count, int rank) {
    return axes(given.orElseGet(() -> Size.listOf(LongStream.range(0, count).toArray())), rank);
  }
}
