package io.lathe.internal.precision;

import static io.lathe.internal.precision.Magnitude.HUGE;
import static io.lathe.internal.precision.Magnitude.ORDINARY;
import static io.lathe.internal.precision.Magnitude.TINY;
import static io.lathe.internal.precision.Magnitude.WIDE;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Follows masks, epsilons, squares and counts forwards, to where values are ordinary again. */
final class Magnitudes {
  /** Operators whose results are of ordinary size whatever they read. */
  private static final Set<String> BOUNDED =
      OperatorKind.names("Softmax Hardmax Attention Sigmoid HardSigmoid Sign Cos Log");

  /** Operators that are bounded, but leave a tiny value tiny. */
  private static final Set<String> SATURATING = OperatorKind.names("Tanh Erf Softsign Sin Atan");

  /** Operators that make an ordinary value wide. */
  private static final Set<String> WIDENING =
      OperatorKind.names(
          "ReduceSum ReduceSumSquare ReduceProd ReduceL1 ReduceL2 CumSum CumProd Range");

  /** Powers in their formulas alone: their results are no larger than their operands. */
  private static final Set<String> SMOOTH_RELUS = OperatorKind.names("Softplus Mish");

  /** An operand of arithmetic that is further from 1 than this uses up FP16's headroom. */
  private static final double STEEP = 0x1p10;

  /** A BatchNorm that divides by less than this magnifies the rounding of its variance. */
  private static final double SMALLEST_VARIANCE = 0x1p-17;

  private final Graph graph;
  private final Set<String> inputs;
  private final Map<String, Magnitude> values = new HashMap<>();

  /** What a softmax gives: a sum that they weight is a mean, however long it is. */
  private final Set<String> shares = new HashSet<>();

  /** Floats that hold 8-bit integers, perhaps less a zero point. */
  private final Set<String> bytes = new HashSet<>();

  Magnitudes(Graph graph) {
    this.graph = graph;
    this.inputs = new HashSet<>(graph.inputs());
    values.putAll(
        graph.initializers().entrySet().parallelStream()
            .collect(Collectors.toMap(Map.Entry::getKey, each -> Magnitude.of(each.getValue()))));
    for (Node node : graph.nodes()) {
      boolean passesOn =
          OperatorKind.of(node) == OperatorKind.FOLLOWER || node.is("Cast") || node.is("Dropout");
      if (node.is("Softmax") || (passesOn && node.inputs().stream().anyMatch(shares::contains))) {
        shares.addAll(node.outputs());
      }
      if (node.is("Cast")
          ? type(node.input(0)).filter(t -> t == DataType.INT8 || t == DataType.UINT8).isPresent()
          : (passesOn || node.is("Sub")) && node.hasInput(0) && bytes.contains(node.input(0))) {
        bytes.addAll(node.outputs());
      }
      Magnitude result = result(node);
      node.outputs().stream().filter(this::mayBeFloat).forEach(name -> values.put(name, result));
    }
  }

  Magnitude of(String value) {
    return values.getOrDefault(value, ORDINARY);
  }

  Optional<Tensor> constant(String value) {
    return Optional.ofNullable(graph.initializers().get(value))
        .filter(_ -> !inputs.contains(value));
  }

  /** Returns the worst magnitude that a product or a follower would have to hold in FP16. */
  Magnitude within(Node node) {
    List<Magnitude> all = new ArrayList<>(attributes(node).toList());
    for (int i = 0; i < node.inputs().size(); i++) {
      boolean negligibleBias =
          i == 2 && OperatorKind.of(node) == OperatorKind.PRODUCT && at(node, i) == TINY;
      if (OperatorKind.isData(node, i) && !negligibleBias) {
        all.add(at(node, i));
      }
    }
    all.add(isSteep(node) || isOpenSum(node) ? WIDE : ORDINARY);
    return Collections.max(all);
  }

  private Magnitude result(Node node) {
    OperatorKind kind = OperatorKind.of(node);
    String op = OperatorKind.operator(node);
    if (BOUNDED.contains(op)) {
      return ORDINARY;
    }
    if (SATURATING.contains(op)) {
      return at(node, 0) == TINY ? TINY : ORDINARY;
    }
    if (kind == OperatorKind.NORM || op.equals("BatchNormalization")) {
      Magnitude normalized = kind == OperatorKind.NORM ? ORDINARY : at(node, 0);
      return scaled(List.of(normalized, at(node, 1)), at(node, 2));
    }
    if (kind == OperatorKind.PRODUCT) {
      List<Magnitude> factors = new ArrayList<>(attributes(node).toList());
      factors.addAll(List.of(at(node, 0), at(node, 1)));
      Magnitude sum = scaled(factors, at(node, 2));
      return sum == ORDINARY && (isOpenSum(node) || multipliesBytes(node)) ? WIDE : sum;
    }
    Magnitude result =
        switch (op) {
          case "Exp" -> WIDE;
          case "Cast", "CastLike" -> isCount(node.input(0)) ? WIDE : at(node, 0);
          case "Mul", "Div" -> ratio(node);
          case "Pow" -> at(node, 0);
          case "Clip" -> clipped(node);
          default -> Magnitude.ofSum(Stream.concat(operands(node), attributes(node)).toList());
        };
    boolean widens =
        (kind == OperatorKind.POWER && !SMOOTH_RELUS.contains(op))
            || WIDENING.contains(op)
            || isSteep(node);
    return result == ORDINARY && widens ? WIDE : result;
  }

  /** Whether a node's result has more digits than FP16 keeps, as a large integer does. */
  boolean makesCount(Node node) {
    return switch (OperatorKind.operator(node)) {
      case "Cast", "CastLike" -> isCount(node.input(0));
      case "Range", "CumSum" -> true;
      case "Add", "Sub", "Sum" -> isSteep(node);
      default -> false;
    };
  }

  /** FP16 holds the operands of a quantized product, but not its sums before they are scaled. */
  private boolean multipliesBytes(Node node) {
    return bytes.contains(node.input(0))
        && (bytes.contains(node.input(1))
            || constant(node.input(1)).filter(Magnitudes::holdsIntegers).isPresent());
  }

  private static boolean holdsIntegers(Tensor tensor) {
    return LongStream.range(0, tensor.shape().size())
        .mapToDouble(tensor::getDouble)
        .allMatch(value -> value == Math.rint(value));
  }

  /** Whether a product sums along an axis whose length the model leaves open. */
  private boolean isOpenSum(Node node) {
    if (!(node.is("MatMul") || node.is("Einsum"))
        || node.inputs().stream().anyMatch(v -> shares.contains(v) || constant(v).isPresent())) {
      return false;
    }
    List<Dim> dims = graph.type(node.input(0)).flatMap(TensorType::dims).orElse(List.of());
    String[] sides = node.textAttribute("equation", "...ik,...kj->...ij").split("->", -1);
    String axes = sides[0].replace(" ", "").replaceAll(",.*", "").replaceAll(".*\\.", "");
    return sides.length == 2
        && IntStream.rangeClosed(1, Math.min(axes.length(), dims.size()))
            .filter(back -> sides[1].indexOf(axes.charAt(axes.length() - back)) < 0)
            .anyMatch(back -> !(dims.get(dims.size() - back) instanceof Dim.Fixed));
  }

  private static Magnitude scaled(List<Magnitude> factors, Magnitude bias) {
    Magnitude worst = bias == HUGE ? HUGE : Collections.max(factors);
    return worst.isExtreme() ? worst : ORDINARY;
  }

  /** A norm ends where its statistic divides, or its inverse multiplies, what it was taken from. */
  private Magnitude ratio(Node node) {
    Magnitude left = at(node, 0);
    Magnitude right = at(node, 1);
    Magnitude worst = Collections.max(List.of(left, right));
    if (constant(node.input(0)).isPresent() || constant(node.input(1)).isPresent()) {
      return worst;
    }
    if (node.is("Div")) {
      return left == right ? ORDINARY : right.isExtreme() ? worst : left;
    }
    return worst.isExtreme() || left == right ? worst : ORDINARY;
  }

  /** A huge bound stands for no bound, and a tiny one is an epsilon. */
  private Magnitude clipped(Node node) {
    boolean guarded = Stream.concat(operands(node), attributes(node)).anyMatch(TINY::equals);
    return at(node, 0) == ORDINARY && guarded ? WIDE : at(node, 0);
  }

  private boolean isSteep(Node node) {
    if (!node.domain().isEmpty()) {
      return false;
    }
    Stream<Tensor> constants = node.inputs().stream().flatMap(name -> known(name).stream());
    return switch (node.op()) {
      case "Add", "Sub", "Sum" -> constants.anyMatch(c -> Magnitude.peak(c) > STEEP / 4);
      case "Mul" ->
          constants
              .mapToDouble(Magnitude::peak)
              .anyMatch(peak -> peak > STEEP / 4 || (peak > 0 && peak < 1 / STEEP));
      case "Div" ->
          known(node.input(1))
              .filter(c -> Magnitude.peak(c) > STEEP || Magnitude.least(c) < 4 / STEEP)
              .isPresent();
      case "BatchNormalization" ->
          known(node.input(4))
              .map(variance -> Magnitude.least(variance) + node.floatAttribute("epsilon", 1e-5f))
              .filter(divisor -> divisor < SMALLEST_VARIANCE)
              .isPresent();
      default -> false;
    };
  }

  /**
   * Returns a float32 constant, or an input's default, which shows the size of what replaces it.
   */
  private Optional<Tensor> known(String value) {
    return Optional.ofNullable(graph.initializers().get(value))
        .filter(tensor -> tensor.dataType() == DataType.FLOAT32);
  }

  private Magnitude at(Node node, int operand) {
    return node.hasInput(operand) ? of(node.input(operand)) : ORDINARY;
  }

  private Stream<Magnitude> operands(Node node) {
    boolean follower = OperatorKind.of(node) == OperatorKind.FOLLOWER;
    Stream<String> read =
        IntStream.range(0, node.inputs().size())
            .filter(i -> !follower || OperatorKind.isData(node, i))
            .mapToObj(node.inputs()::get);
    return Stream.concat(read, Subgraphs.captures(node).stream())
        .filter(this::mayBeFloat)
        .map(this::of);
  }

  /** Returns the extreme ones among the numbers in a node's attributes, subgraphs included. */
  private static Stream<Magnitude> attributes(Node node) {
    return node.attributes().entrySet().stream()
        .filter(entry -> !entry.getKey().equals("epsilon"))
        .flatMap(entry -> numbers(entry.getValue()))
        .filter(Magnitude::isExtreme);
  }

  private static Stream<Magnitude> numbers(Attribute attribute) {
    return switch (attribute) {
      case Attribute.Real(float value) -> Stream.of(Magnitude.ofPeak(Math.abs(value)));
      case Attribute.Reals(List<Float> all) -> all.stream().map(v -> Magnitude.ofPeak(Math.abs(v)));
      case Attribute.Dense(Tensor value) -> Stream.of(Magnitude.of(value));
      case Attribute.Subgraph(Graph body) ->
          Stream.concat(
              body.initializers().values().stream().map(Magnitude::of),
              body.nodes().stream().flatMap(Magnitudes::attributes));
      default -> Stream.empty();
    };
  }

  /** FP16 holds every integer only up to 2048. */
  private boolean isCount(String value) {
    return type(value).filter(type -> !type.isFloat() && type.bits() > Byte.SIZE).isPresent();
  }

  private boolean mayBeFloat(String value) {
    return !value.isEmpty() && type(value).map(DataType::isFloat).orElse(true);
  }

  private Optional<DataType> type(String value) {
    return graph.type(value).map(TensorType::dataType);
  }
}
