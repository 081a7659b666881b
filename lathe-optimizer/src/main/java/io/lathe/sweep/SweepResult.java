package io.lathe.sweep;

import io.lathe.internal.util.Json;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Sweep} measured. A figure is null where it was not measured.
 *
 * @param subject the name of the model's file or the bundle's folder
 * @param provider null for a plan of the caller's own
 * @param rows in the order in which they were measured
 * @param maxP99Ms the latency limit, if there was one
 * @param best for each case and number of callers, the row with the highest throughput of those
 *     within the limit; it has no entry if none is
 * @param notes assumptions, and what weakens the figures
 */
public record SweepResult(
    String subject,
    @Nullable String provider,
    List<Row> rows,
    List<Failure> failures,
    @Nullable Double maxP99Ms,
    List<Row> best,
    List<String> notes,
    Map<String, String> environment) {

  /**
   * One set of shapes under one number of callers.
   *
   * @param name of the case, with the sizes of the swept axes other than the batch
   * @param batch null if the model has no open batch axis
   * @param shapes of each input, as in {@code [8,3,224,224]}
   * @param calls that were timed, by all callers
   * @param firstCallMs the first call with these shapes; null in their later rows
   * @param itemsPerSecond the calls per second times the batch size
   * @param hostBytes the most resident memory seen in the whole process, on Linux
   * @param deviceBytes the most GPU memory that the plan was seen to hold
   */
  public record Row(
      String name,
      @Nullable Long batch,
      int callers,
      Map<String, String> shapes,
      int calls,
      double seconds,
      @Nullable Double firstCallMs,
      Latency latencyMs,
      double callsPerSecond,
      @Nullable Double itemsPerSecond,
      @Nullable Long hostBytes,
      @Nullable Long deviceBytes,
      @Nullable Gpu gpu) {}

  /** Times of calls, from host to host. The deviation is null for a single call. */
  public record Latency(
      double mean,
      @Nullable Double deviation,
      double min,
      double p50,
      double p90,
      double p95,
      double p99,
      double max) {}

  /**
   * NVML's figures for the whole GPU, with its idle power and the work of other processes.
   *
   * @param utilisation the share of the time in which a kernel ran, from 0 to 1
   */
  public record Gpu(
      @Nullable Double utilisation,
      @Nullable Double watts,
      @Nullable Double joulesPerCall,
      @Nullable Long usedBytes) {}

  /** A row that has no figures, as when its batch did not fit in memory. */
  public record Failure(String name, @Nullable Long batch, int callers, String reason) {}

  /** Returns what {@code lathe bench --json} prints. */
  public String json() {
    return Json.write(this);
  }

  /**
   * Writes the plot, atomically: a self-contained page if the name ends in {@code .html}, or a
   * figure if it ends in {@code .png}.
   *
   * @throws io.lathe.error.BadInputException for another ending, or if writing fails
   */
  public void writePlot(Path file) {
    new Plots(this).write(file);
  }

  /** Returns the tables, as the command prints them. */
  @Override
  public String toString() {
    return new Tables(this).text();
  }
}
