package io.lathe.internal.element;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A graph with the sizes of its values, and what the analyses ask about its nodes. */
public abstract class SizedGraph {
  /** Operators whose result has the elements of their first operand, in the same order. */
  public static final Set<String> RESHAPES = names("Identity Reshape Flatten Squeeze Unsqueeze");

  /** Operators that work element by element on operands that broadcast. */
  public static final Set<String> ELEMENTWISE =
      names(
          "Abs Add And Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Gelu Greater"
              + " GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log"
              + " Max Mean Min Mish Mul Neg Not Or PRelu Pow Reciprocal Relu Round Selu Sigmoid"
              + " Sign Sin Softplus Softsign Sqrt Sub Sum Swish Tanh Where Xor io.lathe.Gelu");

  private static Set<String> names(String spaced) {
    return Set.of(spaced.split(" ", -1));
  }

  /** Returns a node's operator, after its domain unless that is the standard's. */
  public static String operator(Node node) {
    return node.domain().isEmpty() ? node.op() : node.domain() + "." + node.op();
  }

  public abstract int opset();

  public abstract Optional<Node> producer(String value);

  /** Returns a value's contents if no call can change them. */
  public abstract Optional<Tensor> constant(String value);

  /** Returns the elements of a small tensor of integers, if they follow from sizes alone. */
  public abstract Optional<List<Size>> integers(String value);

  /** Returns the element type of a value that {@link #hasDims}. */
  public abstract DataType type(String value);

  protected abstract Optional<List<Size>> sizes(String value);

  public boolean hasDims(String value) {
    return sizes(value).isPresent();
  }

  /** Whether the sizes of all of a node's operands and results are known. */
  public boolean hasDims(Node node) {
    return Stream.concat(node.inputs().stream(), node.outputs().stream())
        .allMatch(value -> value.isEmpty() || hasDims(value));
  }

  public List<Size> dims(String value) {
    return sizes(value).orElseThrow();
  }

  public int rank(String value) {
    return dims(value).size();
  }

  /** Returns a list that older opsets give as an attribute, and newer ones as an operand. */
  public Optional<List<Size>> integers(Node node, String attribute, int operand) {
    return node.hasInput(operand)
        ? integers(node.input(operand))
        : node.intsAttribute(attribute).map(Size::listOf);
  }

  /** Returns the axis that a node's attribute names in its first operand. */
  public int axis(Node node, long fallback) {
    return Math.floorMod(node.intAttribute("axis", fallback), Math.max(rank(node.input(0)), 1));
  }

  public List<Integer> permutation(Node transpose) {
    int rank = rank(transpose.output());
    return transpose
        .intsAttribute("perm")
        .map(perm -> Arrays.stream(perm).mapToInt(axis -> Math.floorMod(axis, rank)))
        .orElseGet(() -> IntStream.range(0, rank).map(axis -> rank - 1 - axis))
        .boxed()
        .toList();
  }

  /**
   * Returns the axes of its first operand along which a node combines or picks elements, if it
   * treats all positions of the other axes alike and apart.
   */
  public Optional<List<Integer>> axes(Node node) {
    int rank = rank(node.input(0));
    if (node.domain().isEmpty() && node.op().startsWith("Reduce")) {
      return listedAxes(node, 1, rank).filter(axes -> !axes.isEmpty());
    }
    return switch (operator(node)) {
      case "io.lathe.LayerNorm", "io.lathe.RmsNorm" -> Optional.of(List.of(rank - 1));
      case "LayerNormalization", "RMSNormalization" -> Optional.of(range(axis(node, -1), rank));
      case "Softmax", "LogSoftmax" ->
          Optional.of(opset() < 13 ? range(axis(node, 1), rank) : List.of(axis(node, -1)));
      case "LpNormalization" -> Optional.of(List.of(axis(node, -1)));
      case "Split", "Concat", "Gather", "ArgMax", "ArgMin" -> Optional.of(List.of(axis(node, 0)));
      case "Slice" ->
          integers(node, "starts", 1).flatMap(starts -> listedAxes(node, 3, starts.size()));
      default -> Optional.empty();
    };
  }

  /** Without a list, it is the first {@code count} axes. */
  private Optional<List<Integer>> listedAxes(Node node, int operand, int count) {
    if (!node.hasInput(operand) && !node.attributes().containsKey("axes")) {
      return Optional.of(range(0, count));
    }
    int rank = rank(node.input(0));
    return integers(node, "axes", operand)
        .filter(axes -> axes.stream().allMatch(Size::isFixed))
        .map(axes -> axes.stream().map(axis -> Math.floorMod(axis.value(), rank)).toList());
  }

  /** Returns where a Slice starts on each axis, if its steps are all 1. */
  public Optional<List<Size>> starts(Node slice) {
    List<Size> dims = dims(slice.input(0));
    List<Integer> axes = axes(slice).orElse(null);
    boolean unitSteps =
        !slice.hasInput(4)
            || integers(slice.input(4))
                .filter(steps -> steps.stream().allMatch(Size.ONE::equals))
                .isPresent();
    if (axes == null || !unitSteps) {
      return Optional.empty();
    }
    List<Size> given = integers(slice, "starts", 1).orElseThrow();
    List<Size> starts = new ArrayList<>(Collections.nCopies(dims.size(), Size.ZERO));
    for (int i = 0; i < axes.size(); i++) {
      int axis = axes.get(i);
      if (dims.get(axis).equals(dims(slice.output()).get(axis))) {
        continue;
      }
      if (given.get(i).isAtLeast(Size.ZERO)) {
        starts.set(axis, given.get(i));
      } else if (Size.of(-1).isAtLeast(given.get(i))) {
        starts.set(axis, given.get(i).plus(dims.get(axis)).max(Size.ZERO));
      } else {
        return Optional.empty();
      }
    }
    return Optional.of(starts);
  }

  private static List<Integer> range(int from, int to) {
    return IntStream.range(from, to).boxed().toList();
  }
}
