package io.lathe.monitor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A plan's calls since its monitor was made. A figure is null where it is not known.
 *
 * @param failures the calls that threw, which count nowhere else
 * @param repeatedCalls those that left the range of the plan's precision and ran again in a wider
 *     one
 * @param traffic the bundle's cases, then the other shapes in the order of their arrival
 * @param hostBytes the resident memory of the whole process, on Linux
 * @param deviceBytes the GPU memory that the plan holds
 * @param windows how many windows have been judged; 0 if it is not known what the plan is tuned for
 * @param drifts those of the last of these windows
 */
public record Snapshot(
    String name,
    double seconds,
    long failures,
    long repeatedCalls,
    List<Traffic> traffic,
    @Nullable Long hostBytes,
    @Nullable Long deviceBytes,
    long windows,
    List<Drift> drifts) {

  /**
   * The calls of one set of shapes, or of a case with ranges.
   *
   * @param shapes as in {@code image[1,3,224,224]} or {@code ids[1..32,8..512]}; {@code other} for
   *     all after the 64th
   * @param plannedAs the name of the bundle's case with these shapes
   * @param calls those that were queued on device tensors too, which have no time
   */
  public record Traffic(
      String shapes,
      @Nullable String plannedAs,
      @Nullable Double tunedShare,
      @Nullable Double tunedMedianMs,
      long calls,
      Latencies latencies) {}

  /**
   * A way in which a window's calls differed from those that the bundle was tuned for.
   *
   * @param message gives the figures and the remedy
   */
  public record Drift(Kind kind, double value, double limit, String message) {
    /** What drifted, and so what the value is. */
    public enum Kind {
      /** The share of calls with unplanned shapes. */
      SHAPES,
      /** The share of planned calls that would have to change their case to give the tuned mix. */
      MIX,
      /** A case's median over its median when it was tuned, for the case where that is highest. */
      LATENCY
    }
  }

  /** Returns how many calls have succeeded. */
  public long calls() {
    return traffic.stream().mapToLong(Traffic::calls).sum();
  }

  /** Returns how many of them had unplanned shapes; null if the planned ones are not known. */
  public @Nullable Long unplannedCalls() {
    return traffic.stream().allMatch(each -> each.plannedAs() == null)
        ? null
        : traffic.stream().filter(each -> each.plannedAs() == null).mapToLong(Traffic::calls).sum();
  }

  /** Returns the times of all shapes together. */
  public Latencies latencies() {
    return traffic.stream().map(Traffic::latencies).reduce(Latencies.NONE, (a, b) -> a.plus(b, 1));
  }
}
