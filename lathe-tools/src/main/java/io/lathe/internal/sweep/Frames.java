package io.lathe.internal.sweep;

import io.lathe.internal.machine.GpuSensor;
import io.lathe.monitor.Latencies;
import io.lathe.monitor.Snapshot;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a monitor's totals into what happened from one snapshot to the next. */
final class Frames {
  private final int callers;
  private final @Nullable GpuSensor sensor;
  private Snapshot before;

  Frames(Snapshot first, int callers, @Nullable GpuSensor sensor) {
    this.before = first;
    this.callers = callers;
    this.sensor = sensor;
  }

  Frame next(Snapshot now) {
    double seconds = now.seconds() - before.seconds();
    List<Frame.Line> lines = new ArrayList<>();
    for (Snapshot.Traffic traffic : now.traffic()) {
      int place = lines.size();
      Latencies recent =
          place < before.traffic().size()
              ? traffic.latencies().since(before.traffic().get(place).latencies())
              : traffic.latencies();
      boolean any = recent.calls() > 0;
      lines.add(
          new Frame.Line(
              traffic.shapes(),
              traffic.plannedAs(),
              traffic.calls(),
              traffic.tunedShare(),
              (double) recent.calls() / seconds,
              any ? recent.percentileMs(50) : null,
              any ? recent.percentileMs(99) : null,
              traffic.tunedMedianMs()));
    }
    before = now;
    return new Frame(
        now.name(),
        now.seconds(),
        callers,
        now.calls(),
        now.unplannedCalls(),
        lines,
        now.latencies().buckets(),
        now.hostBytes(),
        now.deviceBytes(),
        sensor == null ? null : sensor.read(),
        now.windows(),
        now.drifts());
  }
}
