package io.lathe.internal.report;

import com.fasterxml.jackson.annotation.JsonValue;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The heats of the finalists, which alone can unseat the baseline.
 *
 * @param duels the comparisons that were made, in order
 * @param freshness null in older reports, whose confirmation was one race of the plans as built
 */
public record ConfirmationRun(
    List<Finalist> finalists, List<Duel> duels, @Nullable Freshness freshness) {

  /** What was new in each heat, from least to most. */
  public enum Freshness {
    NONE("heats"),
    PLAN("heats of freshly opened plans"),
    PROCESS("heats in fresh processes");

    private final String heats;

    Freshness(String heats) {
      this.heats = heats;
    }

    public String describe(int count) {
      return count + " " + heats;
    }

    @JsonValue
    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  /** One plan's calls in this race, and the distribution of their weighted mixture. */
  public record Finalist(String name, Timings.Latency latencyMs, List<Calls> cases) {}

  /** One case's timed calls in order, each round having {@code callsPerRound} of them. */
  public record Calls(String name, List<Double> samplesMs, int callsPerRound) {}

  /**
   * One plan against the one that it would replace.
   *
   * @param speedup by the policy's objective
   * @param won whether the lower bound reached {@code min_speedup}, and any fastest calls suffice
   * @param heats the speed-up in each heat; empty in older reports
   * @param fastestCalls null unless the machine was busy
   */
  public record Duel(
      String challenger,
      String incumbent,
      Speedup speedup,
      boolean won,
      List<Double> heats,
      @Nullable FastestCalls fastestCalls) {
    public Duel {
      heats = Objects.requireNonNullElse(heats, List.of());
    }
  }

  /** The speed-up by each heat's fastest calls, and what a busy machine requires of it. */
  public record FastestCalls(double ratio, double needed) {
    public boolean suffice() {
      return ratio >= needed;
    }
  }
}
