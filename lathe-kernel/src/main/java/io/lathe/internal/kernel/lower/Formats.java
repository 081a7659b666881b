package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Style.FormatPolicy;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.precision.Precisions;
import io.lathe.internal.size.Dims;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * The types in which one lowering stores values and multiplies operands.
 *
 * <p>Of what the {@link Precisions precision pass} lets it narrow, it narrows what pays: the
 * activations that layers produce, and what is made from them. Statistics are small, and what only
 * a statistic reads is seldom stored at all.
 */
final class Formats {
  private static final Set<String> STATISTICS =
      Set.of(
          "CumProd",
          "CumSum",
          "ReduceProd",
          "LogSoftmax",
          "ReduceMax",
          "ReduceMean",
          "ReduceMin",
          "ReduceSum",
          "Softmax");

  private static final Set<String> PRODUCTS =
      Set.of("Attention", "Conv", "ConvTranspose", "Gemm", "MatMul");

  private static final int ATTENTION_BIAS = 3;

  /** A product of fewer terms is as fast in FP32 as on tensor cores. */
  private static final long MIN_TF32_TERMS = 1 << 26;

  private final SizedGraph graph;
  private final FormatPolicy policy;
  private final boolean widened;
  private final Optional<Precisions> precisions;
  private final Set<String> activations = new HashSet<>();

  /** With {@code widened}, FP32 and TF32 stand wherever the policy has FP16 or FP8. */
  Formats(SizedGraph graph, FormatPolicy policy, boolean widened, Supplier<Precisions> pass) {
    this.graph = graph;
    this.policy = policy;
    this.widened = widened;
    this.precisions =
        switch (policy) {
          case TF32, FP16, FP8 -> Optional.of(pass.get());
          case FP32, AS_TYPED -> Optional.empty();
        };
    precisions.ifPresent(this::findActivations);
  }

  static boolean isProduct(Node node) {
    return PRODUCTS.contains(FusedOps.unpackedOp(node));
  }

  /** Whether anything is kept in fewer bits than FP32 has. */
  boolean narrows() {
    return switch (policy) {
      case FP16, FP8, AS_TYPED -> !widened;
      case FP32, TF32 -> false;
    };
  }

  /** Whether a Cast to FP16 is one that the repair of the model added, and not the model's own. */
  boolean castsAreOurs() {
    return policy == FormatPolicy.AS_TYPED;
  }

  ElementType stored(String value) {
    ElementType type = graph.type(value);
    if (!type.isFloat() || !narrows()) {
      return type.computed();
    }
    if (policy == FormatPolicy.AS_TYPED) {
      return type;
    }
    if (policy == FormatPolicy.FP8
        && EightBits.holds(graph, value)
        && graph.readers(value).stream().noneMatch(this::isAtRisk)) {
      return ElementType.F8;
    }
    return activations.contains(value) ? ElementType.F16 : ElementType.F32;
  }

  /** Returns the type in which an anchor's operands enter its multiplications. */
  ElementType multiplied(Node anchor) {
    if (policy == FormatPolicy.FP32
        || (policy == FormatPolicy.AS_TYPED && graph.type(anchor.input(0)) != ElementType.F16)) {
      return ElementType.F32;
    }
    Optional<Precisions.Risk> risk = precisions.flatMap(pass -> pass.risk(anchor));
    if (risk.isEmpty() && narrows()) {
      boolean eight = policy == FormatPolicy.FP8 && EightBits.multiplies(graph, anchor);
      return eight ? ElementType.F8 : ElementType.F16;
    }
    boolean exact = risk.filter(each -> each.need() == Precisions.Need.DIGITS).isPresent();
    return !exact && isLarge(anchor) ? ElementType.TF32 : ElementType.F32;
  }

  private boolean isAtRisk(Node node) {
    return precisions.flatMap(pass -> pass.risk(node)).isPresent();
  }

  private boolean isLarge(Node anchor) {
    if (!isProduct(anchor)
        || FusedOps.unpackedOp(anchor).equals("Attention")
        || graph.dims(anchor.output()).rank() < 2) {
      return false;
    }
    double rows = (double) Dims.nominal(graph.dims(anchor.output()).size());
    double channels =
        (double) Dims.nominal(graph.dims(anchor.output()).dim(anchor.is("MatMul") ? -1 : 1));
    return rows / channels * (double) Dims.nominal(graph.dims(anchor.input(1)).size())
        >= MIN_TF32_TERMS;
  }

  private void findActivations(Precisions pass) {
    List<Node> nodes = graph.nodes();
    Set<String> wide = new HashSet<>();
    for (Node node : nodes.reversed()) {
      for (String value : node.outputs()) {
        List<Node> readers = graph.readers(value);
        if (passesOn(node)
            && !readers.isEmpty()
            && (readers.stream().allMatch(each -> isStatistic(each) || wide.contains(each.output()))
                || readers.stream().anyMatch(reader -> isBias(reader, value)))) {
          wide.add(value);
        }
      }
    }
    for (Node node : nodes) {
      boolean isActivation =
          passesOn(node)
              ? node.inputs().stream().anyMatch(activations::contains)
              : !isStatistic(node);
      node.outputs().stream()
          .filter(value -> isActivation && !wide.contains(value) && !pass.isWide(value))
          .forEach(activations::add);
    }
  }

  private boolean passesOn(Node node) {
    return Decompositions.moves(node)
        || ElementwiseOps.covers(node)
        || Movements.covers(graph, node);
  }

  /** A mean over an image's pixels is how some exporters write a pool. */
  private boolean isStatistic(Node node) {
    return STATISTICS.contains(node.op())
        && !(node.is("ReduceMean") && Reduction.reducedAxes(graph, node).equals(List.of(2, 3)));
  }

  private static boolean isBias(Node reader, String value) {
    return reader.op().equals("Attention") && reader.inputs().indexOf(value) == ATTENTION_BIAS;
  }
}
