package io.lathe.internal.precision;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * The precision pass: what the graph shows must stay wider than FP16, whatever the inputs. An FP16
 * file and a GPU plan both obey it, and differ only in where narrowing the rest pays.
 */
public final class Precisions {
  /** What FP16 lacks for a node. */
  public enum Need {
    /** Its exponent is too short; TF32 will do. */
    RANGE,
    /** Its significand is too short. */
    DIGITS
  }

  /** Why a node must not take its operands in FP16. */
  public record Risk(Need need, String reason) {}

  private final Magnitudes magnitudes;
  private final Exactness exactness;
  private final Set<String> counts = new HashSet<>();

  /** Analyses a graph whose types have been inferred. */
  public Precisions(Graph graph) {
    this.magnitudes = new Magnitudes(graph);
    this.exactness = new Exactness(graph);
    for (Node node : graph.nodes()) {
      if (magnitudes.makesCount(node) || node.inputs().stream().anyMatch(counts::contains)) {
        node.outputs().stream()
            .filter(
                value ->
                    !OperatorKind.multiplies(node) && magnitudes.of(value) != Magnitude.ORDINARY)
            .forEach(counts::add);
      }
    }
  }

  /** Whether a value must be kept in FP32 between its producer and its readers. */
  public boolean isWide(String value) {
    return exactness.isExact(value) || magnitudes.of(value) != Magnitude.ORDINARY;
  }

  /** Returns what speaks against FP16 operands for a product, an attention or a follower. */
  public Optional<Risk> risk(Node node) {
    if (exactness.isExact(node)) {
      return Optional.of(
          new Risk(
              Need.DIGITS, "leads to a shape, an index, an angle, a logarithm or a comparison"));
    }
    Need need = node.inputs().stream().anyMatch(counts::contains) ? Need.DIGITS : Need.RANGE;
    return switch (magnitudes.within(node)) {
      case HUGE -> Optional.of(new Risk(need, "carries a mask or another huge constant"));
      case TINY -> Optional.of(new Risk(need, "carries an epsilon or another tiny constant"));
      case WIDE -> Optional.of(new Risk(need, "carries a square, a sum, a count or a steep scale"));
      case ORDINARY ->
          Optional.of(new Risk(need, "has subnormal weights for one of the model's inputs"))
              .filter(_ -> scalesRawFeature(node));
    };
  }

  /**
   * A feature's scale that was folded into the first weights leaves them tiny beside the others'.
   * Further in, tiny weights belong to channels that training has switched off.
   */
  private boolean scalesRawFeature(Node node) {
    if (!(node.is("MatMul") || node.is("Gemm")) || exactness.depth(node.input(0)) > 0) {
      return false;
    }
    boolean transposed = node.intAttribute("transB", 0) != 0;
    return magnitudes
        .constant(node.input(1))
        .filter(weight -> weight.shape().rank() == 2)
        .filter(
            weight -> {
              WeightStatistics sizes = WeightStatistics.of(weight);
              double least = (transposed ? sizes.columns() : sizes.rows()).getMin();
              return least < weight.shape().dim(transposed ? 0 : 1) * Magnitude.SMALLEST_NORMAL / 4;
            })
        .isPresent();
  }
}
