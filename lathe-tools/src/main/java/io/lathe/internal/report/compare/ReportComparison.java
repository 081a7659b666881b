package io.lathe.internal.report.compare;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the plan that one report selected compares with the plan that an earlier one did.
 *
 * @param threshold the share by which a time may grow without being a regression
 * @param findings the whole workload's, and then each case's if there are several
 * @param differences what else changed between the runs
 */
public record ReportComparison(
    boolean regression,
    String reason,
    Metric metric,
    double threshold,
    String selectedBefore,
    @Nullable String selectedAfter,
    List<Finding> findings,
    List<String> differences,
    List<String> warnings) {

  /** Where a ratio's bounds lie. */
  public enum Outcome {
    /** Wholly above the threshold. */
    SLOWER,
    /** Wholly below its inverse. */
    FASTER,
    /** Wholly below the threshold. */
    NO_WORSE,
    /** On both sides of it, or not to be had from so few calls. */
    UNCLEAR;

    @JsonValue
    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  /**
   * One test.
   *
   * @param caseName null for the whole workload
   * @param ratio the later time over the earlier; null if there are too few calls
   */
  public record Finding(
      @JsonProperty("case") @Nullable String caseName,
      @Nullable Double beforeMs,
      @Nullable Double afterMs,
      @Nullable Estimate ratio,
      Outcome outcome) {

    String subject() {
      return caseName == null ? "the workload" : "case " + caseName;
    }
  }

  /** Returns the comparison for the terminal, ending with the verdict. */
  public String toText() {
    StringBuilder text = new StringBuilder();
    if (!findings.isEmpty()) {
      Table table = new Table("", ">before ms", ">after ms", ">after/before", ">95% CI", "outcome");
      for (Finding each : findings) {
        Estimate ratio = each.ratio();
        table.add(
            each.subject(),
            Numbers.millis(each.beforeMs()),
            Numbers.millis(each.afterMs()),
            ratio == null ? Numbers.NONE : Numbers.number("%.2fx", ratio.value()),
            ratio == null ? Numbers.NONE : Numbers.ratios(ratio.lower(), ratio.upper()),
            ratio == null ? "too few calls" : each.outcome().toString().replace('_', ' '));
      }
      text.append(
          Table.paragraph(
              "The %s latency of %s before, and of %s after:"
                  .formatted(metric, selectedBefore, selectedAfter)));
      text.append(table.toText()).append('\n');
    }
    differences.forEach(each -> text.append(Table.paragraph("Changed: " + each)));
    warnings.forEach(each -> text.append(Table.paragraph("Warning: " + each)));
    return text.append(differences.isEmpty() && warnings.isEmpty() ? "" : "\n")
        .append(Table.paragraph(reason))
        .toString();
  }
}
