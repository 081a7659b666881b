package io.lathe.internal.equivalence;

import io.lathe.error.BadInputException;
import io.lathe.internal.compress.Repair;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Peaks;
import io.lathe.internal.precision.Rounding;
import io.lathe.internal.precision.RoundingSwitches;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Converts a model to FP16, with as many layers in FP32 as it needs to pass its check. */
public record CheckedHalf(EquivalenceCheck comparison, Tolerance tolerance, Progress progress) {

  /**
   * Layers that the graph allows in FP16, but the check does not.
   *
   * @param failure how the model failed before they were kept in FP32
   * @param layers the most sensitive first
   */
  public record Rescue(String failure, List<String> layers) {}

  /** A converted model, which has not passed if its finding says so. */
  public record Outcome(
      HalfPrecision.Result half, Optional<Rescue> rescue, EquivalenceCheck.Finding finding) {}

  /** Converts a rewritten model that computes what the comparison's original does. */
  public Outcome convert(OnnxModel model) {
    Set<String> unfit = unfit(model);
    List<EquivalenceCheck.Finding> findings = new ArrayList<>();
    var best =
        Repair.search(
            () -> ranking(model, HalfPrecision.convertible(model, unfit)),
            wide -> {
              progress.step(wide.isEmpty() ? "Converting to FP16" : "Keeping layers in FP32", 0, 1);
              return HalfPrecision.convert(model, unfit, wide);
            },
            half -> {
              findings.add(check(half.model()));
              return findings.getLast();
            },
            EquivalenceCheck.Finding.Agrees.class::isInstance);
    Optional<Rescue> rescue = Optional.empty();
    EquivalenceCheck.Finding finding = best.verdict();
    if (findings.getFirst() instanceof EquivalenceCheck.Finding.Differs(String failure)) {
      // A model with nothing left in FP16 passes, but is not what was asked for.
      if (best.passed() && best.model().summary().fp16Nodes() > 0) {
        rescue = Optional.of(new Rescue(failure, best.wide()));
      } else {
        finding =
            new EquivalenceCheck.Finding.Differs(
                failure + ", and no choice of layers to keep in FP32 was found that mends that");
      }
    }
    return new Outcome(best.model(), rescue, finding);
  }

  private EquivalenceCheck.Finding check(OnnxModel half) {
    progress.step("Verifying", 0, 1);
    return comparison.examine(
        List.of(
            () -> Reference.open(Model.of(Rounding.enforced(half))),
            () -> Reference.open(Model.of(half))),
        Precision.FP16,
        tolerance);
  }

  private List<String> ranking(OnnxModel model, List<String> layers) {
    RoundingSwitches board = new RoundingSwitches(model, layers);
    try (Plan plan = Reference.open(Model.of(board.model()))) {
      return Sensitivity.rank(
          layers, rounded -> comparison.distance(plan, board.rounding(rounded)), progress);
    } catch (BadInputException e) {
      progress.notice("the layers' errors could not be measured: " + e.getMessage());
      return layers;
    }
  }

  private Set<String> unfit(OnnxModel model) {
    progress.step("Measuring the range of each value", 0, 1);
    Peaks peaks = new Peaks(model);
    Set<String> unfit = new HashSet<>();
    try (Plan plan = Reference.open(Model.of(peaks.model()))) {
      for (Map<String, Tensor> inputs : comparison.inputs()) {
        try (Tensors outputs = plan.run(inputs)) {
          unfit.addAll(peaks.unfit(outputs.asMap()));
        }
      }
    } catch (BadInputException e) {
      // The check that follows still finds a result that overflows.
      progress.notice("the ranges of values could not be measured: " + e.getMessage());
    }
    return unfit;
  }
}
