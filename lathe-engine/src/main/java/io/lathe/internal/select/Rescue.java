package io.lathe.internal.select;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.Comparison;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Gives a GPU plan that FP16 has failed a second chance, with some layers or all in FP32. */
final class Rescue {
  private static final int MAX_NAMED = 8;

  private Rescue() {}

  /** Whether a provider competes only in a rescue. */
  static boolean isRescuer(Provider provider) {
    return takesRepairedModel(provider) || provider.name().equals("cuda-tf32");
  }

  static boolean takesRepairedModel(Provider provider) {
    return provider.name().equals("cuda-mixed");
  }

  static boolean isNeeded(List<Entrant> field) {
    return field.stream()
        .anyMatch(
            each ->
                each.name().equals("cuda-tuned")
                    && (each.status() == Status.REJECTED || each.status() == Status.FAILED));
  }

  /**
   * Returns the request for the model in FP16 but for the layers that cannot bear it.
   *
   * @throws UnsupportedModelException if no choice of layers passes on the CPU
   */
  static BuildRequest repaired(
      BuildRequest request, Model original, List<Case> cases, Tolerance tolerance) {
    Progress progress = request.progress();
    CheckedHalf.Outcome outcome =
        new CheckedHalf(
                new Comparison(original, cases, List.of()).withUnlikeInputs(true),
                tolerance,
                progress)
            .convert(request.rewritten().onnx());
    if (outcome.finding() instanceof Comparison.Finding.Differs(String how)) {
      throw new UnsupportedModelException("FP16 cannot be mended for this model: " + how);
    }
    List<String> wide = new ArrayList<>();
    outcome.rescue().ifPresent(rescue -> wide.addAll(rescue.layers()));
    Map<String, String> reasons = outcome.half().summary().fp32Nodes();
    reasons.keySet().stream()
        .filter(node -> HalfPrecision.OUT_OF_RANGE.equals(reasons.get(node)))
        .forEach(wide::add);
    progress.notice(
        "cuda-tuned is not valid, so cuda-mixed keeps %s nodes in FP32%s"
            .formatted(
                reasons.size(),
                wide.isEmpty()
                    ? ""
                    : ", among them "
                        + String.join(", ", wide.subList(0, Math.min(wide.size(), MAX_NAMED)))));
    return new BuildInputs(
        request.original(),
        Model.of(outcome.half().model()),
        request.samples(),
        request.profile(),
        request.budget(),
        progress,
        request.tuning());
  }
}
