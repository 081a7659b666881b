package io.lathe.internal.numerics.report;

import io.lathe.internal.text.Numbers;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import io.lathe.numerics.NumericsReport.Layer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** What stands out in a report, and the sentences that say so. */
record Findings(NumericsReport report) {
  static final String KINDS =
      "A layer's own error is measured on the reference's inputs; the cumulative error is that of"
          + " its results, and the incoming error that of its inputs, when the whole model runs in"
          + " the mode. * marks a mode's worst layers, and ! an overflow.";
  static final String TIMES =
      "~ marks a simulated time, which says nothing of hardware that has the format. Layers are"
          + " timed alone, so they need not add up to a call. Memory is counted from each mode's"
          + " formats: the weights, and the most activations alive at once.";

  private static final int WORST = 2;

  /** Returns the modes that have an error: all but the reference, unless it ran alone. */
  List<Column> compared() {
    List<Column> others =
        report.columns().stream().filter(column -> column.mode() != report.reference()).toList();
    return others.isEmpty() ? report.columns() : others;
  }

  /** Returns those, less the FP32 modes, whose errors would only crowd out any others'. */
  List<Column> lossy() {
    List<Column> lossy =
        compared().stream()
            .filter(column -> column.mode() != Mode.VANILLA && column.mode() != Mode.BASELINE)
            .toList();
    return lossy.isEmpty() ? compared() : lossy;
  }

  /** Returns the names of the layers with the largest own errors, from the worst on. */
  List<String> worst(Column column) {
    return column.layers().entrySet().stream()
        .filter(each -> each.getValue().own().noise() > 0)
        .sorted(Comparator.comparingDouble(each -> each.getValue().own().sqnr()))
        .limit(WORST)
        .map(Map.Entry::getKey)
        .toList();
  }

  static Optional<Cell> cell(Column column, Layer layer) {
    return Optional.ofNullable(column.layers().get(layer.name()));
  }

  static Deviation atOutputs(Column column) {
    return column.outputs().values().stream()
        .max(Comparator.comparingDouble(Deviation::relativeL2))
        .orElse(Deviation.NONE);
  }

  String subject() {
    String inputs =
        report.inputs().entrySet().stream()
            .map(input -> input.getKey() + " " + input.getValue())
            .collect(Collectors.joining(", "));
    return "%s, compared with %s on %s."
        .formatted(
            Numbers.count(report.layers().size(), "layer"),
            report.reference(),
            inputs.isEmpty() ? "no inputs" : inputs);
  }

  String accuracy() {
    return "Accuracy on %s; agreement and cosine are with the original"
        .formatted(Numbers.count(report.samples(), "sample"));
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>();
    for (Column column : report.columns()) {
      List<Layer> over =
          report.layers().stream()
              .filter(layer -> cell(column, layer).map(Cell::overflows).orElse(0L) > 0)
              .toList();
      if (!over.isEmpty()) {
        warnings.add(
            "%s overflows in %s, first in %s '%s'."
                .formatted(
                    column.mode(),
                    Numbers.count(over.size(), "layer"),
                    over.getFirst().op(),
                    over.getFirst().name()));
      }
      long lost = column.outputs().values().stream().mapToLong(Deviation::nonFinite).sum();
      if (lost > 0) {
        warnings.add(
            "%s differs from %s by a NaN or an infinity in %s of the outputs."
                .formatted(column.mode(), report.reference(), Numbers.count(lost, "value")));
      }
    }
    return warnings;
  }
}
