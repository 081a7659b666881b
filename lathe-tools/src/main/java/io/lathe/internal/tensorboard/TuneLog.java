package io.lathe.internal.tensorboard;

import io.lathe.internal.assist.TuneReport;
import io.lathe.internal.text.Table;
import io.lathe.model.Model;
import io.lathe.tensorboard.SummaryWriter;

/** The events of {@code lathe tune}. A search's results are in the order of speed, not of trial. */
public final class TuneLog {
  private TuneLog() {}

  public static void write(TensorBoardRun run, TuneReport report, Model model) {
    run.describe(report.toText(), model);
    try (SummaryWriter tuned = run.series("tuned");
        SummaryWriter untuned = run.series("untuned")) {
      for (int rank = 0; rank < report.tasks().size(); rank++) {
        TuneReport.Row task = report.tasks().get(rank);
        TensorBoardRun.samples(
            tuned, "variant_us/" + task.id() + " " + Table.printable(task.task()), task.micros());
        TensorBoardRun.scalar(tuned, "tasks/us", task.best().micros(), rank);
        TensorBoardRun.scalar(tuned, "tasks/gain", task.gain(), rank);
        TensorBoardRun.scalar(
            untuned, "tasks/us", task.untuned() == null ? null : task.untuned().micros(), rank);
      }
    }
  }
}
