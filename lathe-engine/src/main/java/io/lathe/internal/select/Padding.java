package io.lathe.internal.select;

import io.lathe.internal.pack.PaddedRows;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Goal;
import io.lathe.model.Model;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What {@code --ignore-padding} means: the model is given zeros in the output rows of padded tokens
 * before the reference or any provider sees it.
 *
 * @param rows null unless padding is ignored
 */
public record Padding(@Nullable PaddedRows rows) {
  static Padding of(Model model, List<Case> cases, Goal goal, Consumer<String> notices) {
    if (!goal.ignoresPadding()) {
      return new Padding(null);
    }
    PaddedRows rows = Packer.paddedRows(model.onnx());
    notices.accept(
        rows.outputs().isEmpty()
            ? "ignoring padding changes nothing, as no output has a row for each token of '%s'"
                .formatted(rows.mask())
            : "padding is ignored: '%s' is zero where '%s' is %s"
                .formatted(
                    String.join("' and '", rows.outputs().keySet()),
                    rows.mask(),
                    rows.zeroIsPadding() ? "0" : "not 0"));
    return new Padding(rows);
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
