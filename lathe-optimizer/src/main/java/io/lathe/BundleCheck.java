package io.lathe;

import io.lathe.internal.bundle.TypeText;
import io.lathe.internal.check.CheckMaker;
import io.lathe.internal.check.SeededCheck;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.select.PaddingPolicy;
import io.lathe.internal.select.Pipeline;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Makes the check that a winner's bundle carries. It sees the report, and so none of the data. */
final class BundleCheck {
  private BundleCheck() {}

  /** Closes the winner's plan if this fails. */
  static SeededCheck of(
      Model model, Pipeline.Outcome outcome, Tolerance tolerance, Progress progress) {
    progress.step("Making the bundle's check", 0, 1);
    PaddingPolicy padding = new PaddingPolicy(outcome.report().policy().padding());
    try (CheckMaker maker = new CheckMaker(padding.applyTo(SeededNoise.in(model)), tolerance)) {
      SeededCheck check = maker.of(outcome.winner().plan(), calls(outcome.report()));
      check.gaps().forEach(gap -> progress.notice("the bundle's check is not whole: " + gap));
      return check;
    } catch (RuntimeException | Error e) {
      outcome.winner().plan().close();
      throw e;
    }
  }

  /** Each member of a routing plan serves some case, so the cases reach them all. */
  private static Map<Map<String, TensorType>, Precision> calls(Report report) {
    Report.Row winner = row(report, Objects.requireNonNull(report.selected()));
    Map<Map<String, TensorType>, Precision> calls = new LinkedHashMap<>();
    for (Report.Traffic each : report.workload()) {
      Map<String, TensorType> types = new HashMap<>();
      each.inputs().forEach((name, type) -> types.put(name, TypeText.parse(type).orElseThrow()));
      Report.Row serving =
          winner.routes().stream()
              .filter(route -> route.cases().contains(each.name()))
              .map(route -> row(report, route.candidate()))
              .findFirst()
              .orElse(winner);
      calls.put(types, Precision.valueOf(serving.precision().toUpperCase(Locale.ROOT)));
    }
    return calls;
  }

  private static Report.Row row(Report report, String name) {
    return report.candidates().stream()
        .filter(row -> row.name().equals(name))
        .findFirst()
        .orElseThrow();
  }
}
