package io.lathe.internal.cli;

import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.quantize.Quantized;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** What {@code lathe quantize} prints. */
final class QuantizeText {
  private QuantizeText() {}

  static String label(Enum<?> constant) {
    return Report.label(constant).replace('_', '-');
  }

  static String of(Quantized.Summary summary) {
    Table wide = new Table("kept in FP32", "operator", ">error alone");
    List<Quantized.Layer> kept =
        summary.layers().stream()
            .filter(layer -> !layer.quantized())
            .sorted(
                Comparator.comparingDouble(layer -> -Objects.requireNonNull(layer.sensitivity())))
            .toList();
    kept.forEach(
        layer -> wide.add(layer.name(), layer.operator(), Numbers.error(layer.sensitivity())));
    int layers = summary.layers().size();
    Table accuracy =
        new Table(
            "layers quantized",
            ">worst rel. L2",
            ">worst cosine",
            ">top-1 agreement",
            ">integers differing");
    if (!kept.isEmpty()) {
      add(accuracy, layers + " of " + layers, summary.unrepaired());
    }
    add(accuracy, (layers - kept.size()) + " of " + layers, summary.accuracy());
    String calibrated =
        summary.calibrationCalls() == 0
            ? ""
            : ", calibrated on " + Numbers.count(summary.calibrationCalls(), "call");
    return (kept.isEmpty() ? "" : wide.toText() + "\n")
        + accuracy.toText()
        + "\nMethod: %s%s.\n".formatted(label(summary.method()), calibrated)
        + Table.paragraph(
            "Budget: %s. It holds on %s."
                .formatted(
                    summary.budget(),
                    Numbers.count(
                        summary.heldOutCalls(),
                        summary.seeded() ? "made-up call" : "held-out call")))
        + "Weights: %s MiB, from %s MiB.\n"
            .formatted(
                Numbers.mebibytes(summary.weightBytesAfter()),
                Numbers.mebibytes(summary.weightBytesBefore()));
  }

  private static void add(Table table, String layers, Quantized.Accuracy accuracy) {
    table.add(
        layers,
        Numbers.error(accuracy.maxError()),
        Numbers.number("%.5f", accuracy.minCosine()),
        Numbers.percent(accuracy.agreement()),
        accuracy.mismatchShare() == 0 ? "" : Numbers.percent(accuracy.mismatchShare()));
  }
}
