package io.lathe.internal.portable;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.model.Model;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What {@code lathe rewrite} prints, as JSON or as text. */
public record RewriteReport(
    @JsonUnwrapped Report.Rewrites rewrites,
    HalfPrecision.@Nullable Summary fp16,
    CheckedHalf.@Nullable Rescue rescue,
    EquivalenceVerdict check) {

  private static final int NAMED = 12;

  public static RewriteReport of(Model original, PortableRewrite.Outcome outcome) {
    return new RewriteReport(
        Report.Rewrites.of(original.onnx(), outcome.rewrites()),
        outcome.fp16().orElse(null),
        outcome.rescue().orElse(null),
        outcome.verdict());
  }

  public String toText() {
    return TextReport.of(rewrites) + (fp16 == null ? "" : "\n" + text(fp16, rescue)) + text(check);
  }

  /** Says what became FP16, what did not, and which layers the inputs showed to be unfit. */
  public static String text(HalfPrecision.Summary summary, CheckedHalf.@Nullable Rescue rescue) {
    List<String> overflowing =
        summary.fp32Nodes().entrySet().stream()
            .filter(kept -> kept.getValue().equals(HalfPrecision.OUT_OF_RANGE))
            .map(Map.Entry::getKey)
            .toList();
    return text(summary)
        + (overflowing.isEmpty()
            ? ""
            : Table.paragraph(
                "Outside FP16's range, and kept in FP32: " + names(overflowing) + "."))
        + (rescue == null
            ? ""
            : Table.paragraph("The first FP16 model failed: " + rescue.failure() + ".")
                + Table.paragraph(
                    "Rescued by keeping %s in FP32, the most sensitive first: %s."
                        .formatted(
                            Numbers.count(rescue.layers().size(), "layer"),
                            names(rescue.layers()))));
  }

  /** Returns the first few of some layers. */
  public static String names(List<String> layers) {
    return layers.size() <= NAMED
        ? String.join(", ", layers)
        : "%s and %s more (see --json)"
            .formatted(String.join(", ", layers.subList(0, NAMED)), layers.size() - NAMED);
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
                Numbers.fileSize(summary.weightBytesAfter()),
                Numbers.fileSize(summary.weightBytesBefore()));
  }

  private static String text(EquivalenceVerdict verdict) {
    if (verdict.reason() != null) {
      return Table.printable("Not checked against the original: " + verdict.reason()) + "\n";
    }
    return String.format(
            Locale.ROOT,
            "Agrees with the original on %d %s: relative L2 error %.1e.\n",
            verdict.inputs(),
            verdict.inputs() == 1 ? "input" : "inputs",
            verdict.relativeL2())
        + (verdict.unlike().isEmpty()
            ? ""
            : Table.paragraph(
                "Also agrees on inputs with " + String.join("; ", verdict.unlike()) + "."));
  }
}
