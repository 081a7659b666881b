package io.lathe.internal.mobile;

import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.portable.RewriteReport;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An export's report for the terminal. It ends with the sizes and the verdict. */
public final class ExportText {
  private ExportText() {}

  public static String of(ExportReport report) {
    return Table.blocks(
        TextReport.of(report.rewrites()),
        report.pruning() == null ? "" : pruning(report.pruning()),
        report.fp16() == null ? "" : RewriteReport.text(report.fp16(), report.rescue()),
        report.int8() == null ? "" : int8(report.int8()),
        gaps(report.coverage()),
        coverage(report),
        forms(report),
        verdict(report));
  }

  private static String pruning(ExportReport.Pruned pruned) {
    Map<String, Integer> skipped = new LinkedHashMap<>();
    pruned.skipped().values().forEach(reason -> skipped.merge(reason, 1, Integer::sum));
    StringBuilder text =
        new StringBuilder(
            Table.paragraph(
                "Pruned %s to %s: %s of the weights of convolutions and matrix products are zeros."
                    .formatted(
                        Numbers.count(pruned.layers(), "layer"),
                        pruned.pattern(),
                        Numbers.percent(pruned.zeros()))));
    text.append(spared("dense", pruned.keptDense()));
    skipped.forEach(
        (reason, count) ->
            text.append(
                Table.paragraph("Skipped " + Numbers.count(count, "layer") + ": " + reason + ".")));
    return text.toString();
  }

  private static String int8(ExportReport.Quantized int8) {
    int samples = int8.calibrationSamples();
    return Table.paragraph(
            "Quantized "
                + Numbers.count(int8.layers(), "layer")
                + (samples == 0
                    ? "."
                    : ", calibrated on " + Numbers.count(samples, "sample") + "."))
        + spared("in FP32", int8.keptInFp32());
  }

  private static String spared(String how, List<String> layers) {
    return layers.isEmpty()
        ? ""
        : Table.paragraph(
            "Kept %s %s to stay within the error limit, the most sensitive first: %s."
                .formatted(
                    Numbers.count(layers.size(), "layer"), how, RewriteReport.names(layers)));
  }

  private static String gaps(List<Coverage> coverages) {
    Table table = new Table("would not run on", "why", "operators");
    for (Coverage coverage : coverages) {
      Map<String, Map<String, Integer>> byReason = new LinkedHashMap<>();
      for (Coverage.Gap gap : coverage.unsupported()) {
        byReason
            .computeIfAbsent(gap.reason(), _ -> new LinkedHashMap<>())
            .merge(gap.operator(), 1, Integer::sum);
      }
      byReason.forEach(
          (reason, counts) ->
              table.add(
                  coverage.accelerator(),
                  reason,
                  counts.entrySet().stream()
                      .map(count -> count.getValue() + " " + count.getKey())
                      .collect(Collectors.joining(", "))));
    }
    return table.toTextIfAny();
  }

  private static String coverage(ExportReport report) {
    Table table = new Table("accelerator", ">nodes", ">convolutions and products", ">partitions");
    for (Coverage each : report.coverage()) {
      table.add(
          each.accelerator(),
          each.supportedNodes() + " of " + each.nodes(),
          each.supportedProducts() + " of " + each.products(),
          String.valueOf(each.partitions()));
    }
    return table.toText()
        + Table.paragraph(
            "That is by ONNX Runtime's manual, for %s: no device was tried. Other nodes run on the CPU. %s"
                .formatted(ExportFolder.ONNX, advice(report)));
  }

  private static String advice(ExportReport report) {
    boolean open =
        report.inputs().values().stream().anyMatch(type -> !type.matches(".*\\[[\\d,]*]"));
    String ort =
        report.fp16() != null
            ? "model.ort stores FP16 but computes in FP32, so give accelerators model.onnx."
            : report.ortStyle().equals("fixed")
                ? "model.ort is fused for the CPU; for accelerators, use --ort-style runtime."
                : "";
    boolean unsigned =
        report.int8() != null
            && report.coverage().getFirst().unsupported().stream()
                .anyMatch(gap -> gap.reason().equals(MobileAccelerator.MIXED_SIGNS));
    return (open ? "NNAPI needs --fix-shapes. " : "")
        + (unsigned ? "XNNPACK needs --signed-activations. " : "")
        + ort;
  }

  private static String forms(ExportReport report) {
    Table table = new Table("model", ">nodes", ">size", ">of original", ">zipped", ">relative L2");
    double original = (double) report.steps().getFirst().bytes();
    Stream.concat(report.steps().stream(), report.files().stream())
        .forEach(
            form ->
                table.add(
                    form.name(),
                    Numbers.count(form.nodes()),
                    Numbers.fileSize(form.bytes()),
                    Numbers.percent((double) form.bytes() / original),
                    form.zippedBytes() == null
                        ? Numbers.NONE
                        : Numbers.fileSize(form.zippedBytes()),
                    Numbers.error(form.relativeL2())));
    return table.toText();
  }

  private static String verdict(ExportReport report) {
    EquivalenceVerdict check = report.check();
    String outcome =
        check.reason() != null
            ? "Both files load and run, but were not compared with the original: " + check.reason()
            : "Both files were loaded, and agree with the original on "
                + Numbers.count(check.inputs(), "input")
                + (report.errorLimit() == null
                    ? ""
                    : " within a relative L2 error of " + Numbers.exact(report.errorLimit()));
    return Table.paragraph(outcome + ".")
        + Table.paragraph(
            "%s needs %s, and is written by ONNX Runtime %s."
                .formatted(
                    ExportFolder.ORT,
                    Numbers.count(report.requiredOperators().size(), "operator"),
                    report.onnxruntime()));
  }
}
