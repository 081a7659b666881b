package io.lathe.internal.select;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Gives a GPU plan that FP16 has failed a second chance, with some layers or all in FP32. */
final class Fp16Rescue {
  private static final int MAX_NAMED = 8;

  private Fp16Rescue() {}

  /** Whether a provider is to compete because the one that it stands in for has no valid plan. */
  static boolean isCalledFor(Provider provider, List<CandidateRun> field) {
    return provider.role() instanceof ProviderRole.Rescue rescue
        && field.stream()
            .filter(each -> each.name().equals(rescue.of()))
            .anyMatch(each -> each.status() == Status.REJECTED || each.status() == Status.FAILED);
  }

  /**
   * Returns the request as a provider takes it: for a rescue, perhaps with the model in FP16 but
   * for the layers that cannot bear it.
   *
   * @throws UnsupportedModelException if no choice of layers passes on the CPU
   */
  static BuildRequest requestFor(
      Provider provider,
      BuildRequest request,
      Model original,
      List<Case> cases,
      Tolerance tolerance) {
    if (!(provider.role() instanceof ProviderRole.Rescue rescue && rescue.onRepairedModel())) {
      return request;
    }
    Progress progress = request.progress();
    CheckedHalf.Outcome outcome =
        new CheckedHalf(
                new EquivalenceCheck(original, cases, List.of()).withUnlikeInputs(true),
                tolerance,
                progress)
            .convert(request.rewritten().onnx());
    if (outcome.finding() instanceof EquivalenceCheck.Finding.Differs(String how)) {
      throw new UnsupportedModelException("FP16 cannot be mended for this model: " + how);
    }
    List<String> wide = new ArrayList<>();
    outcome.rescue().ifPresent(found -> wide.addAll(found.layers()));
    Map<String, String> reasons = outcome.half().summary().fp32Nodes();
    reasons.keySet().stream()
        .filter(node -> HalfPrecision.OUT_OF_RANGE.equals(reasons.get(node)))
        .forEach(wide::add);
    progress.notice(
        "%s is not valid, so %s keeps %s nodes in FP32%s"
            .formatted(
                rescue.of(),
                provider.name(),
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
        request.tuning(),
        request.allowance(),
        request.spread());
  }
}
