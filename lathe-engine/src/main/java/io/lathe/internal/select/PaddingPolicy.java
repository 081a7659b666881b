package io.lathe.internal.select;

import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.pack.Packing;
import io.lathe.internal.pack.PaddedRows;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Goal;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What {@code --ignore-padding} means: the model is given zeros in the output rows of padded tokens
 * before the reference or any provider sees it.
 *
 * @param rows null unless padding is ignored
 */
public record PaddingPolicy(@Nullable PaddedRows rows) {
  static PaddingPolicy of(Model model, List<Case> cases, Goal goal, Consumer<String> notices) {
    if (!goal.ignoresPadding()) {
      return new PaddingPolicy(null);
    }
    PaddedRows rows = packer().paddedRows(model.onnx(), samples(cases));
    notices.accept(
        rows.outputs().isEmpty()
            ? "ignoring padding changes nothing, as no output has a row for each token of '%s'"
                .formatted(rows.mask())
            : "padding is ignored, so there are zeros in '%s' where '%s' is %s"
                .formatted(
                    String.join("' and '", rows.outputs().keySet()),
                    rows.mask(),
                    rows.zeroIsPadding() ? "0" : "not 0"));
    return new PaddingPolicy(rows);
  }

  /**
   * Returns the mask by which plans may pack the model, so that they are verified on ragged calls.
   * If only the lack of the option stands in the way, or the option was in vain, it says so.
   */
  Optional<TokenMask> packedBy(Model model, List<Case> cases, Consumer<String> notices) {
    if (!Packer.mayHavePadding(model.onnx())) {
      return Optional.empty();
    }
    List<Packing> found = new ArrayList<>();
    // A provider that meets the same failure reports it in its own row.
    var _ = CandidateRun.guard(() -> found.add(packer().pack(model.onnx(), samples(cases))));
    for (Packing packing : found) {
      if (packing instanceof Packing.Declined(String reason, boolean onlyOutputs)) {
        if (rows != null) {
          notices.accept("plans still work on the padding: " + reason);
        } else if (onlyOutputs) {
          notices.accept(reason + "; with --ignore-padding they are zero, and plans can skip them");
        }
      }
    }
    return found.stream().flatMap(each -> each.packed().stream()).map(PackedModel::mask).findAny();
  }

  private static Packer packer() {
    return new Packer(new Rewriter(new OrtEvaluator()));
  }

  private static List<Map<String, Tensor>> samples(List<Case> cases) {
    return cases.stream().map(Case::sample).toList();
  }

  public Model applyTo(Model model) {
    return rows == null || rows.outputs().isEmpty() ? model : Model.of(rows.zeroedIn(model.onnx()));
  }

  /** The user's own sample outputs, where they are the reference, get the same zeros. */
  List<Case> applyTo(List<Case> cases) {
    PaddedRows zeroed = rows;
    return zeroed == null
        ? cases
        : cases.stream()
            .map(each -> each.withExpected(zeroed.zeroedIn(each.expected(), each.sample())))
            .toList();
  }
}
