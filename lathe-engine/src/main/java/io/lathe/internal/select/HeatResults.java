package io.lathe.internal.select;

import io.lathe.internal.measure.HeatRatios;
import io.lathe.internal.measure.Interval;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.TimingScore;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.ConfirmationRun.FastestCalls;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * What a confirmation has measured, and what that proves.
 *
 * @param pooled the calls of all heats together
 * @param cores how many each plan kept at work during its turns; 0 if that is unknown
 * @param busy whether other work competed for the cores
 */
record HeatResults(
    List<Map<CandidateRun, Timings>> heats,
    Map<CandidateRun, Timings> pooled,
    Map<CandidateRun, Double> cores,
    boolean busy,
    ConfirmationRun.Freshness freshness) {

  static final HeatResults NONE =
      new HeatResults(List.of(), Map.of(), Map.of(), false, ConfirmationRun.Freshness.NONE);

  /** Plans with the same threads differ by less than this in their use of the cores. */
  private static final double FEWER_THREADS = 1.4;

  /** A duel, and whether more heats could still change its outcome. */
  record Judged(Duel duel, boolean open) {}

  Judged judge(CandidateRun contender, CandidateRun incumbent, Rules rules) {
    double bar = rules.minSpeedup();
    HeatRatios ratios = ratios(contender, incumbent, rules, UnaryOperator.identity());
    Interval bounds = ratios.bounds();
    TimingScore own = rules.score(contender, pooled);
    TimingScore other = rules.score(incumbent, pooled);
    // A tail that is too rare to show in most heats shows in all of them together.
    boolean won = bounds.lower() >= bar && own.ratioOver(other) >= bar;
    boolean mayWin = ratios.lowerBoundAtBest() >= bar;
    FastestCalls fastest = null;
    if (busy) {
      HeatRatios undisturbed = ratios(contender, incumbent, rules, Timings::fastest);
      double raised = bar * handicap(contender, incumbent);
      fastest = new FastestCalls(undisturbed.estimate(), raised * undisturbed.doubt());
      won &= fastest.suffice();
      mayWin &= undisturbed.atBest() >= raised;
    }
    Speedup speedup =
        new Speedup(
            ratios.estimate(),
            own.medianOver(other),
            bounds.lower(),
            bounds.upper(),
            own.timings().rounds().size());
    return new Judged(
        new Duel(contender.name(), incumbent.name(), speedup, won, ratios.ratios(), fastest),
        !won && mayWin);
  }

  private HeatRatios ratios(
      CandidateRun contender, CandidateRun incumbent, Rules rules, UnaryOperator<Timings> calls) {
    return new HeatRatios(
        heats.stream()
            .map(
                heat ->
                    rules
                        .score(contender, calls.apply(Objects.requireNonNull(heat.get(contender))))
                        .ratioOver(
                            rules.score(
                                incumbent,
                                calls.apply(Objects.requireNonNull(heat.get(incumbent))))))
            .toList());
  }

  /**
   * No long call escapes a lasting load, which robs a plan of what its further threads gain. So a
   * contender with fewer threads must be ahead by more than they could be worth.
   */
  private double handicap(CandidateRun contender, CandidateRun incumbent) {
    double fewer = cores.getOrDefault(incumbent, 0.0) / cores.getOrDefault(contender, 0.0);
    return fewer >= FEWER_THREADS
        ? Math.min(Math.ceil(fewer), Runtime.getRuntime().availableProcessors())
        : 1;
  }
}
