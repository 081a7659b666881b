package io.lathe.internal.report;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings;
import java.util.List;

/**
 * The fresh race of the finalists, which alone can unseat the baseline.
 *
 * @param duels the comparisons that were made, in order
 */
public record ConfirmationRun(List<Finalist> finalists, List<Duel> duels) {
  /** One plan's calls in this race, and the distribution of their weighted mixture. */
  public record Finalist(String name, Timings.Latency latencyMs, List<Calls> cases) {}

  /** One case's timed calls in order, each round having {@code callsPerRound} of them. */
  public record Calls(String name, List<Double> samplesMs, int callsPerRound) {}

  /**
   * One plan against the one that it would replace.
   *
   * @param speedup by the policy's objective
   * @param won whether the lower bound reached {@code min_speedup}
   */
  public record Duel(String challenger, String incumbent, Speedup speedup, boolean won) {}
}
