package io.lathe.internal.portable;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Table;
import io.lathe.internal.report.TextReport;
import io.lathe.model.Model;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What {@code lathe rewrite} prints, as JSON or as text. */
public record RewriteReport(
    @JsonUnwrapped Report.Rewrites rewrites, HalfPrecision.@Nullable Summary fp16, Verdict check) {

  public static RewriteReport of(Model original, PortableRewrite.Outcome outcome) {
    return new RewriteReport(
        Report.Rewrites.of(original.onnx(), outcome.rewrites()),
        outcome.fp16().orElse(null),
        outcome.verdict());
  }

  public String toText() {
    return TextReport.of(rewrites) + (fp16 == null ? "" : "\n" + text(fp16)) + text(check);
  }

  private static String text(HalfPrecision.Summary summary) {
    Map<String, Integer> counts = new LinkedHashMap<>();
    Map<String, String> examples = new LinkedHashMap<>();
    summary
        .fp32Nodes()
        .forEach(
            (node, reason) -> {
              counts.merge(reason, 1, Integer::sum);
              examples.putIfAbsent(reason, node);
            });
    Table table = new Table("kept in FP32", ">nodes", "the first");
    examples.forEach((reason, node) -> table.add(reason, String.valueOf(counts.get(reason)), node));
    String kept = counts.isEmpty() ? "" : table.toText() + "\n";
    if (summary.fp16Nodes() == 0) {
      return kept + "Nothing was converted to FP16: no node would both gain from it and be safe.\n";
    }
    return kept
        + "FP16 nodes: %s of %s. Casts added: %s. Weights: %s, from %s.\n"
            .formatted(
                summary.fp16Nodes(),
                summary.fp16Nodes() + summary.fp32Nodes().size(),
                summary.castsAdded(),
                size(summary.weightBytesAfter()),
                size(summary.weightBytesBefore()));
  }

  private static String text(Verdict verdict) {
    if (verdict.reason() != null) {
      return Table.printable("Not checked against the original: " + verdict.reason()) + "\n";
    }
    return String.format(
        Locale.ROOT,
        "Agrees with the original on %d %s: relative L2 error %.1e.\n",
        verdict.inputs(),
        verdict.inputs() == 1 ? "input" : "inputs",
        verdict.relativeL2());
  }

  private static String size(long bytes) {
    return bytes < 1_000_000
        ? String.format(Locale.ROOT, "%.1f kB", bytes / 1e3)
        : String.format(Locale.ROOT, "%.1f MB", bytes / 1e6);
  }
}
