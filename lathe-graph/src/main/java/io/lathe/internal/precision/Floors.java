package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.DoubleStream;

/**
 * Finds where a call can sink below FP16's normal numbers, and so must be checked.
 *
 * <p>The digits that a tiny value loses do not count if a bias is added to it on every way to an
 * output, so most networks need no check. Elsewhere a value needs a floor: a size that it keeps
 * however small the inputs are. A layer whose operand has none checks it, and the floor that this
 * gives holds for the layers after it as far as their weights keep the size.
 */
public final class Floors {
  /** Values of this size round no worse than normal ones, within a factor of two. */
  private static final double SAFE = 0x1p-15;

  /** The least peak that passes a check, which leaves room for a few layers that shrink it. */
  private static final double CHECKED = 0x1p-12;

  /** Operators whose results are of ordinary size for tiny operands. */
  private static final Set<String> LIFTING =
      OperatorKind.names("Softmax LogSoftmax Sigmoid HardSigmoid Cos Exp Softplus");

  private static final Set<String> POOLS =
      OperatorKind.names(
          "MaxPool AveragePool GlobalMaxPool GlobalAveragePool ReduceMean ReduceMax Resize");

  /** An operand of a node whose largest element must be zero, or at least the limit. */
  public record Check(int operand, float limit) {}

  /** A node whose result is about as large as {@code gain * operand + bias}. */
  private record Layer(int operand, double gain, double bias) {}

  private final Graph graph;
  private final Map<String, Double> floors = new HashMap<>();

  /** The least size of what a value is added to later, in the value's own scale. */
  private final Map<String, Double> covers = new HashMap<>();

  private final Map<String, Check> checks = new HashMap<>();

  /** {@code narrows} tells the layers whose operands or result are kept in FP16. */
  public Floors(Graph graph, Predicate<Node> narrows) {
    this.graph = graph;
    follow(_ -> false);
    graph.outputs().forEach(output -> covers.put(output, 0.0));
    graph.nodes().reversed().forEach(this::traceBack);
    follow(narrows);
  }

  /** Finds each value's floor, with checks before the exposed layers that may have one. */
  private void follow(Predicate<Node> mayCheck) {
    for (Node node : graph.nodes()) {
      Optional<Layer> layer = layer(node);
      layer
          .filter(each -> mayCheck.test(node) && isExposed(node, each))
          .ifPresent(each -> check(node, each));
      double floor = layer.map(each -> result(node, each)).orElseGet(() -> result(node));
      node.outputs().forEach(value -> floors.put(value, floor));
    }
  }

  public Optional<Check> before(Node node) {
    return Optional.ofNullable(checks.get(node.name()));
  }

  private void traceBack(Node node) {
    String op = OperatorKind.operator(node);
    double after = cover(node);
    Optional<Layer> layer = layer(node);
    for (int i = 0; i < node.inputs().size(); i++) {
      double cover;
      if (LIFTING.contains(op) || (op.equals("Attention") && i != 2)) {
        cover = 0.5;
      } else if (layer.isPresent()) {
        cover = Math.max(after, layer.get().bias) / Math.max(layer.get().gain, Double.MIN_NORMAL);
      } else if (op.equals("Add") || op.equals("Sub")) {
        cover = Math.max(after, from(node, 0).max().orElse(0));
      } else if (op.equals("Mul")) {
        cover = after / Math.max(at(node, 1 - i), 1);
      } else {
        cover =
            op.equals("Cast")
                    || (OperatorKind.of(node) == OperatorKind.FOLLOWER && !op.equals("Div"))
                ? after
                : 0;
      }
      covers.merge(node.inputs().get(i), cover, Math::min);
    }
  }

  private double cover(Node node) {
    return node.outputs().stream().mapToDouble(v -> covers.getOrDefault(v, 1.0)).min().orElse(1);
  }

  private boolean isExposed(Node node, Layer layer) {
    double floor = at(node, layer.operand);
    return layer.gain > 0
        && Math.max(layer.bias, cover(node)) < SAFE * Math.max(layer.gain, 1)
        && floor * Math.min(layer.gain, 1) < SAFE
        && graph.constant(node.input(layer.operand)).isEmpty();
  }

  private void check(Node node, Layer layer) {
    double limit = CHECKED / Math.min(layer.gain, 1);
    checks.put(node.name(), new Check(layer.operand, (float) limit));
    floors.put(node.input(layer.operand), limit);
  }

  private Optional<Layer> layer(Node node) {
    String op = OperatorKind.operator(node);
    return Optional.ofNullable(
        switch (op) {
          case "Conv", "ConvTranspose", "Gemm", "MatMul" -> product(node);
          case "Attention" -> new Layer(2, 1, 0);
          case "LayerNorm", "RmsNorm" ->
              new Layer(
                  0, at(node, 1) / Math.sqrt(node.floatAttribute("epsilon", 1e-5f)), at(node, 2));
          default -> POOLS.contains(op) ? new Layer(0, 1, 0) : null;
        });
  }

  private Layer product(Node node) {
    Optional<Shape> weight = graph.constant(node.input(1)).map(Tensor::shape);
    if (weight.isEmpty()) {
      int lower = at(node, 1) < at(node, 0) ? 1 : 0;
      return new Layer(lower, Math.clamp(at(node, 1 - lower), 0x1p-4, 1), 0);
    }
    Shape shape = weight.get();
    long terms =
        node.is("Conv") || node.intAttribute("transB", 0) != 0
            ? shape.size() / Math.max(shape.dim(0), 1)
            : shape.dim(node.is("MatMul") ? Math.max(shape.rank() - 2, 0) : 0);
    return new Layer(0, at(node, 1) * Math.sqrt((double) terms), at(node, 2));
  }

  private double result(Node node, Layer layer) {
    double scaled = at(node, layer.operand) * layer.gain;
    return Math.max(
        OperatorKind.of(node) == OperatorKind.NORM ? Math.min(scaled, at(node, 1)) : scaled,
        layer.bias);
  }

  private double result(Node node) {
    String op = OperatorKind.operator(node);
    return switch (op) {
      case "BatchNormalization" -> Math.max(at(node, 0), at(node, 2));
      case "Add", "Sub", "Sum", "Concat" -> from(node, 0).max().orElse(0);
      case "Where" -> from(node, 1).max().orElse(0);
      case "Mul", "DequantizeLinear" -> at(node, 0) * at(node, 1);
      case "Div" -> at(node, 0) / (graph.constant(node.input(1)).isPresent() ? at(node, 1) : 1);
      case "Log", "Reciprocal", "Sign" -> 0.5;
      default -> LIFTING.contains(op) ? 0.5 : at(node, 0);
    };
  }

  private double of(String value) {
    if (graph.type(value).filter(type -> !type.dataType().isFloat()).isPresent()) {
      return 1;
    }
    return graph
        .constant(value)
        .map(constant -> Math.min(WeightStatistics.of(constant).rms(), Float.MAX_VALUE))
        .orElseGet(() -> floors.getOrDefault(value, 0.0));
  }

  private double at(Node node, int operand) {
    return node.hasInput(operand) ? of(node.input(operand)) : 0;
  }

  private DoubleStream from(Node node, int first) {
    return node.inputs().stream().skip(first).filter(name -> !name.isEmpty()).mapToDouble(this::of);
  }
}
