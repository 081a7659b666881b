package io.lathe.internal.tensorboard.sweep;

import io.lathe.internal.tensorboard.TensorBoardRun;
import io.lathe.sweep.SweepResult;
import io.lathe.tensorboard.SummaryWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The events of {@code lathe bench}: a series for each case and number of callers, whose step is
 * the batch size. For a model without a batch axis, the step is the number of callers.
 */
public final class SweepLog {
  private SweepLog() {}

  public static void write(TensorBoardRun run, SweepResult result) {
    run.describe(result.toString(), null);
    Map<String, List<SweepResult.Row>> series = new LinkedHashMap<>();
    for (SweepResult.Row row : result.rows()) {
      String name = row.name() + (row.batch() == null ? "" : "-callers=" + row.callers());
      series.computeIfAbsent(name, _ -> new ArrayList<>()).add(row);
    }
    series.forEach(
        (name, rows) -> {
          try (SummaryWriter writer = run.series(name)) {
            // TensorBoard takes a step that goes back for a restart, and drops what came before.
            rows.stream()
                .sorted(Comparator.comparingLong(SweepLog::step))
                .forEach(row -> write(writer, row));
          }
        });
  }

  private static long step(SweepResult.Row row) {
    return row.batch() == null ? row.callers() : row.batch();
  }

  private static void write(SummaryWriter writer, SweepResult.Row row) {
    long step = step(row);
    writer.addScalar("latency_ms/mean", row.latencyMs().mean(), step);
    writer.addScalar("latency_ms/p50", row.latencyMs().p50(), step);
    writer.addScalar("latency_ms/p99", row.latencyMs().p99(), step);
    writer.addScalar("latency_ms/max", row.latencyMs().max(), step);
    writer.addScalar("throughput/calls_per_second", row.callsPerSecond(), step);
    TensorBoardRun.scalar(writer, "throughput/items_per_second", row.itemsPerSecond(), step);
    TensorBoardRun.scalar(writer, "memory/host_bytes", row.hostBytes(), step);
    TensorBoardRun.scalar(writer, "memory/device_bytes", row.deviceBytes(), step);
    SweepResult.Gpu gpu = row.gpu();
    if (gpu != null) {
      TensorBoardRun.scalar(writer, "gpu/utilisation", gpu.utilisation(), step);
      TensorBoardRun.scalar(writer, "gpu/watts", gpu.watts(), step);
      TensorBoardRun.scalar(writer, "gpu/joules_per_call", gpu.joulesPerCall(), step);
    }
  }
}
