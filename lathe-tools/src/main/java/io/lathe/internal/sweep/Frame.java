package io.lathe.internal.sweep;

import static io.lathe.internal.text.Numbers.millis;

import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.monitor.Latencies;
import io.lathe.monitor.Snapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One picture of {@code lathe bench --watch}.
 *
 * @param histogram of all calls so far
 */
public record Frame(
    String name,
    double seconds,
    int callers,
    long calls,
    @Nullable Long unplannedCalls,
    List<Line> traffic,
    List<Latencies.Bucket> histogram,
    @Nullable Long hostBytes,
    @Nullable Long deviceBytes,
    GpuSensor.@Nullable Reading gpu,
    long windows,
    List<Snapshot.Drift> drifts) {

  private static final int BINS = 8;
  private static final int BAR = 50;

  /** One set of shapes. The rate and the percentiles are those since the frame before. */
  public record Line(
      String shapes,
      @Nullable String plannedAs,
      long calls,
      @Nullable Double tunedShare,
      double callsPerSecond,
      @Nullable Double p50Ms,
      @Nullable Double p99Ms,
      @Nullable Double tunedP50Ms) {}

  public String text() {
    return Table.paragraph(
            "%s, %s: %s in %s s%s"
                .formatted(
                    name,
                    Numbers.count(callers, "caller"),
                    Numbers.count(calls, "call"),
                    Numbers.number("%.0f", seconds),
                    unplannedCalls == null
                        ? ""
                        : ", " + Numbers.count(unplannedCalls) + " with unplanned shapes"))
        + table().toText()
        + (histogram.isEmpty() ? "" : "\n" + bars().toText())
        + "\n"
        + usage()
        + verdict();
  }

  private Table table() {
    Table table =
        new Table("case", "shapes", ">share", ">tuned", ">calls/s", ">p50 ms", ">tuned", ">p99 ms");
    for (Line line : traffic) {
      Double tuned = line.tunedShare();
      table.add(
          Objects.requireNonNullElse(line.plannedAs(), unplannedCalls == null ? "" : "(unplanned)"),
          line.shapes(),
          calls == 0 ? Numbers.NONE : Numbers.percent((double) line.calls() / calls),
          tuned == null ? Numbers.NONE : Numbers.percent(tuned),
          Numbers.rate(line.callsPerSecond()),
          millis(line.p50Ms()),
          millis(line.tunedP50Ms()),
          millis(line.p99Ms()));
    }
    return table;
  }

  /** Bins of equal ratio, from the fastest call to the slowest. */
  private Table bars() {
    double low = histogram.getFirst().belowMs();
    double span = Math.log(histogram.getLast().belowMs() / low);
    int bins = Math.min(BINS, histogram.size());
    long[] counts = new long[bins];
    for (Latencies.Bucket bucket : histogram) {
      double place = span == 0 ? 0 : Math.log(bucket.belowMs() / low) / span;
      counts[Math.clamp((long) Math.ceil(place * bins) - 1, 0, bins - 1)] += bucket.calls();
    }
    long most = Arrays.stream(counts).max().orElseThrow();
    Table table = new Table(">up to ms", ">calls", "");
    for (int bin = 0; bin < bins; bin++) {
      table.add(
          millis(low * Math.exp(span * (bin + 1) / bins)),
          Numbers.count(counts[bin]),
          "#".repeat((int) Math.ceilDiv(BAR * counts[bin], most)));
    }
    return table;
  }

  private String usage() {
    List<String> parts = new ArrayList<>();
    if (hostBytes != null) {
      parts.add(Numbers.mebibytes(hostBytes) + " MiB in the process");
    }
    if (deviceBytes != null) {
      parts.add(Numbers.mebibytes(deviceBytes) + " MiB on the GPU");
    }
    Double busy = gpu == null ? null : gpu.utilisation();
    if (busy != null) {
      parts.add("GPU " + Numbers.percent(busy) + " busy");
    }
    if (gpu != null && gpu.watts() != null) {
      parts.add(Numbers.number("%.0f W", gpu.watts()));
    }
    return parts.isEmpty() ? "" : "Usage: " + String.join(", ", parts) + "\n";
  }

  private String verdict() {
    if (unplannedCalls == null) {
      return "Drift: not judged, as that needs a bundle with its report\n";
    }
    if (drifts.isEmpty()) {
      return windows == 0 ? "Drift: not judged before 2 s and 100 calls\n" : "Drift: none\n";
    }
    return Table.paragraphs(drifts.stream().map(drift -> "Drift: " + drift.message()));
  }
}
