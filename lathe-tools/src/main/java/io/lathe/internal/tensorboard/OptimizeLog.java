package io.lathe.internal.tensorboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.chart.Png;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.report.page.Charts;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.tensorboard.SummaryWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;

/** The events of {@code lathe optimize}: a series for each candidate that was called. */
public final class OptimizeLog {
  private OptimizeLog() {}

  public static void write(
      TensorBoardRun run, String reportJson, Model model, Consumer<String> notices) {
    Report report;
    try {
      report = Json.parse(reportJson.getBytes(UTF_8), Report.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    run.describe(TextReport.whole(report), model);
    for (Report.Row row : report.candidates()) {
      if (!row.cases().isEmpty() || !row.parity().isEmpty()) {
        try (SummaryWriter writer = run.series(row.name())) {
          write(writer, row);
        }
      }
    }
    chart(run, report, notices);
  }

  private static void write(SummaryWriter writer, Report.Row row) {
    for (Report.Samples each : row.cases()) {
      TensorBoardRun.samples(writer, "call_ms/" + Table.printable(each.name()), each.samplesMs());
    }
    Timings.Latency latency = row.latencyMs();
    if (latency != null) {
      writer.addScalar("latency_ms/mean", latency.mean(), 0);
      writer.addScalar("latency_ms/p50", latency.p50(), 0);
      writer.addScalar("latency_ms/p99", latency.p99(), 0);
    }
    TensorBoardRun.scalar(writer, "plan/speedup", row.speedup(), 0);
    TensorBoardRun.scalar(writer, "plan/build_seconds", row.buildSeconds(), 0);
    TensorBoardRun.scalar(writer, "plan/device_bytes", row.deviceBytes(), 0);
    for (int check = 0; check < row.parity().size(); check++) {
      for (Parity.Output output : row.parity().get(check).outputs()) {
        TensorBoardRun.scalar(
            writer,
            "relative_l2/" + Table.printable(output.name()),
            output.shownL2().orElse(null),
            check);
      }
    }
  }

  private static void chart(TensorBoardRun run, Report report, Consumer<String> notices) {
    RowChart chart = new Charts(report).latency();
    if (chart.rows().isEmpty()) {
      return;
    }
    byte[] png;
    try {
      png = Png.of(chart);
    } catch (BadInputException _) {
      notices.accept("TensorBoard gets no image of the latencies: this Java runtime cannot draw");
      return;
    }
    try (SummaryWriter writer = run.series("charts")) {
      writer.addImage("latency", png, 0);
    }
  }
}
