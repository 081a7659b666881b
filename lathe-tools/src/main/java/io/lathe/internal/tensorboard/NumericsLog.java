package io.lathe.internal.tensorboard;

import io.lathe.internal.numerics.report.NumericsText;
import io.lathe.internal.text.Table;
import io.lathe.model.Model;
import io.lathe.numerics.NumericsReport;
import io.lathe.tensorboard.SummaryWriter;
import java.util.List;

/**
 * The events of {@code lathe numerics}: a series for each mode, whose step is the layer's depth.
 */
public final class NumericsLog {
  private NumericsLog() {}

  public static void write(TensorBoardRun run, NumericsReport report, Model model) {
    Table depths = new Table(">step", "layer", "operator");
    for (int i = 0; i < report.layers().size(); i++) {
      depths.add(
          Integer.toString(i + 1), report.layers().get(i).name(), report.layers().get(i).op());
    }
    run.describe(NumericsText.of(report) + "\n" + depths.toText(), model);
    for (NumericsReport.Column column : report.columns()) {
      try (SummaryWriter writer = run.series(column.mode().toString())) {
        layers(writer, report.layers(), column);
        writer.addScalar("model/ms", column.millis(), 0);
        writer.addScalar("model/peak_bytes", (double) column.peakBytes(), 0);
        column
            .outputs()
            .forEach(
                (name, error) ->
                    writer.addScalar(
                        "relative_l2/" + Table.printable(name), error.relativeL2(), 0));
        column.accuracy().forEach((name, value) -> writer.addScalar("accuracy/" + name, value, 0));
      }
    }
  }

  private static void layers(
      SummaryWriter writer, List<NumericsReport.Layer> layers, NumericsReport.Column column) {
    for (int depth = 1; depth <= layers.size(); depth++) {
      NumericsReport.Cell cell = column.layers().get(layers.get(depth - 1).name());
      if (cell != null) {
        writer.addScalar("layers/own_relative_l2", cell.own().relativeL2(), depth);
        writer.addScalar("layers/cumulative_relative_l2", cell.cumulative().relativeL2(), depth);
        writer.addScalar("layers/overflows", (double) cell.overflows(), depth);
        writer.addScalar("layers/ms", cell.millis(), depth);
      }
    }
    TensorBoardRun.histogram(
        writer,
        "layers/own_sqnr_db",
        column.layers().values().stream().map(cell -> cell.own().sqnr()).toList());
  }
}
