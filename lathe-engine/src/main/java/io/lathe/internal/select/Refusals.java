package io.lathe.internal.select;

import io.lathe.internal.report.Reasons;
import io.lathe.internal.report.Report;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;

/** Says why each provider is out, when none is left. */
record Refusals(List<Report.Row> rows) {
  /** Gives each reason's first sentence. The rest, such as the remedy, is in the report. */
  String briefly(String separator) {
    return join(separator, reason -> reason.split("\\.(\\s|$)|\\R", 2)[0]);
  }

  String inFull(String separator) {
    return join(separator, UnaryOperator.identity());
  }

  private String join(String separator, UnaryOperator<String> wording) {
    if (rows.isEmpty()) {
      return "no provider for the device is on the class path";
    }
    // Those that were rejected come first: what is merely not installed seldom explains the end.
    List<Report.Row> sorted =
        rows.stream().sorted(Comparator.comparing(Report.Row::status)).toList();
    return String.join(separator, Reasons.of(sorted, wording));
  }
}
