package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.DataType;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Decides which nodes of a file compute in FP16, among those that {@link Precisions} allows.
 *
 * <p>FP16 starts at a product or at a large weight, and spreads forwards through followers. So what
 * only prepares an input, a mask or a shape is never rounded, and no Cast is spent on a stretch
 * that would gain nothing.
 */
final class Assignment {
  /** Before this, ONNX Runtime has next to no operators, so no result could be checked. */
  private static final int OLDEST_OPSET = 7;

  /** A follower that reads a constant of this many elements, such as an embedding, starts FP16. */
  private static final long LARGE_WEIGHT = 1024;

  private final Graph graph;
  private final int opset;
  private final Precisions precisions;
  private final Set<String> unfit;
  private final Set<String> sensitive;

  /** What a DequantizeLinear gives: a runtime turns its products back into integer ones. */
  private final Set<String> dequantized = new HashSet<>();

  /** Values that reach, through followers, something that reads them in FP32. */
  private final Set<String> wanted = new HashSet<>();

  private final Map<String, Boolean> onlyReduced = new HashMap<>();
  private final Set<String> halfNodes = new HashSet<>();
  private final Set<String> halfValues = new HashSet<>();
  private final Map<String, String> kept = new LinkedHashMap<>();

  /**
   * Assigns the nodes of a typed graph.
   *
   * @param unfit the values that were seen outside FP16's range
   * @param sensitive the nodes that were seen to cost too much accuracy
   */
  Assignment(OnnxModel model, Set<String> unfit, Set<String> sensitive) {
    this.graph = model.graph();
    this.opset = model.opset();
    this.precisions = new Precisions(graph);
    this.unfit = unfit;
    this.sensitive = sensitive;
    for (Node node : graph.nodes()) {
      if (node.is("DequantizeLinear")
          || (OperatorKind.of(node) == OperatorKind.FOLLOWER
              && data(node).stream().anyMatch(dequantized::contains))) {
        dequantized.addAll(node.outputs());
      }
    }
    wanted.addAll(graph.outputs());
    graph.nodes().reversed().forEach(this::traceBack);
    for (Node node : graph.nodes()) {
      Optional<String> reason = obstacle(node).or(() -> pointless(node));
      if (reason.isEmpty()) {
        halfNodes.add(node.name());
        halfValues.addAll(node.outputs());
      } else if (computesFloats(node)) {
        kept.put(node.name(), reason.get());
      }
    }
  }

  boolean isHalf(Node node) {
    return halfNodes.contains(node.name());
  }

  /** Whether a node that computes in FP16 defines this value. */
  boolean isHalfValue(String value) {
    return !value.isEmpty() && halfValues.contains(value);
  }

  int halfNodes() {
    return halfNodes.size();
  }

  /** Returns why each node that computes on float32 values still does, by node name. */
  Map<String, String> kept() {
    return kept;
  }

  private void traceBack(Node node) {
    if (OperatorKind.readsShapeOnly(node)) {
      return;
    }
    OperatorKind kind = OperatorKind.of(node);
    boolean follower = kind == OperatorKind.FOLLOWER;
    Set<String> read = new HashSet<>(Subgraphs.reads(node));
    read.forEach(
        value -> onlyReduced.merge(value, kind == OperatorKind.REDUCTION, Boolean::logicalAnd));
    if (obstacle(node).isPresent() || (follower && feeds(node, wanted))) {
      wanted.addAll(read);
    }
  }

  /** Says why a node must not compute in FP16. */
  private Optional<String> obstacle(Node node) {
    return switch (OperatorKind.of(node)) {
      case PRODUCT, FOLLOWER -> risk(node);
      case REDUCTION -> Optional.of("reduction");
      case NORM -> Optional.of("norm");
      case SOFTMAX -> Optional.of("softmax");
      case POWER -> Optional.of("power, root, exponential or logarithm");
      case CONTROL_FLOW -> Optional.of("control flow");
      case OTHER -> Optional.of("operator that is not known to be safe in FP16");
    };
  }

  private Optional<String> risk(Node node) {
    if (opset < OLDEST_OPSET) {
      return Optional.of("opset older than " + OLDEST_OPSET);
    }
    if (sensitive.contains(node.name())) {
      return Optional.of("too sensitive to rounding");
    }
    List<String> data = data(node);
    if (data.isEmpty() || !data.stream().allMatch(this::isFloat32)) {
      return Optional.of("operand of unknown type");
    }
    Optional<Precisions.Risk> risk = precisions.risk(node);
    if (risk.isPresent()) {
      return risk.map(Precisions.Risk::reason);
    }
    if (data.stream().anyMatch(dequantized::contains)) {
      return Optional.of("quantized layer");
    }
    if (feeds(node, unfit) || data.stream().anyMatch(unfit::contains)) {
      return Optional.of(HalfPrecision.OUT_OF_RANGE);
    }
    boolean dotProduct = node.is("Mul") && onlyReduced.getOrDefault(node.output(), false);
    return dotProduct ? Optional.of("reduction") : Optional.empty();
  }

  /** Says why a node that could compute in FP16 is better left alone. */
  private Optional<String> pointless(Node node) {
    if (OperatorKind.of(node) == OperatorKind.PRODUCT) {
      return Optional.empty();
    }
    List<String> data = data(node);
    List<String> computed = data.stream().filter(v -> graph.constant(v).isEmpty()).toList();
    long halves = computed.stream().filter(halfValues::contains).count();
    boolean half;
    if (computed.isEmpty()) {
      half =
          data.stream()
              .flatMap(value -> graph.constant(value).stream())
              .anyMatch(weight -> weight.shape().size() >= LARGE_WEIGHT);
    } else if (halves == 0 || halves == computed.size()) {
      half = halves > 0;
    } else {
      // An FP32 operand may be the caller's own mask or epsilon, of which nothing is known.
      half = !feeds(node, wanted) && !(node.is("Div") && !halfValues.contains(node.input(1)));
    }
    return half ? Optional.empty() : Optional.of("its operands are in FP32 already");
  }

  private static List<String> data(Node node) {
    return IntStream.range(0, node.inputs().size())
        .filter(i -> OperatorKind.isData(node, i))
        .mapToObj(node::input)
        .toList();
  }

  private static boolean feeds(Node node, Set<String> values) {
    return node.outputs().stream().anyMatch(values::contains);
  }

  private boolean computesFloats(Node node) {
    boolean converts = node.is("Cast") || node.is("ConstantOfShape");
    return !converts && node.outputs().stream().anyMatch(this::isFloat32);
  }

  private boolean isFloat32(String value) {
    return graph.type(value).filter(type -> type.dataType() == DataType.FLOAT32).isPresent();
  }
}
