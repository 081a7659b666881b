package io.lathe.internal.select;

import io.lathe.internal.measure.TimingScore;
import io.lathe.internal.measure.Timings;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Finds the plans whose further calls could change nothing, so that the rest get the time. */
final class EarlyStop {
  /** A rival's lower bound must reach this. The margin pays for looking again and again. */
  private static final double CLEAR_LEAD = 1.05;

  private EarlyStop() {}

  static Set<CandidateRun> losers(Rules rules, Map<CandidateRun, Timings> race) {
    Standings standings = Standings.of(rules, race);
    List<CandidateRun> members = Routing.mayJoin(rules, race);
    List<Map<CandidateRun, TimingScore>> bySignature = Routing.scoresBySignature(rules, race);
    Set<CandidateRun> losers = new HashSet<>();
    for (CandidateRun each : race.keySet()) {
      // Every speed-up is paired with the baseline's rounds, so it runs to the end.
      if (standings.baseline().equals(Optional.of(each))) {
        continue;
      }
      Optional<CandidateRun> rival = each.isBaseline() ? standings.baseline() : standings.leader();
      if (rival.isEmpty()) {
        continue;
      }
      boolean useless =
          bySignature.size() == 1
              || bySignature.stream().allMatch(scores -> trails(each, members, scores));
      if (!members.contains(each) || (useless && beats(rival.get(), each, rules, race))) {
        losers.add(each);
      }
    }
    return losers;
  }

  /** If the rival may yet break a limit on P99, only a plan that would break it too can stop. */
  private static boolean beats(
      CandidateRun rival, CandidateRun own, Rules rules, Map<CandidateRun, Timings> race) {
    return leads(rules.score(rival, race), rules.score(own, race))
        && (rules.goal().maxP99() == null
            || leads(
                Objects.requireNonNull(race.get(rival)).quantile(0.99),
                Objects.requireNonNull(race.get(own)).quantile(0.99)));
  }

  /** Whether a routing plan would have no use for a plan on one signature. */
  private static boolean trails(
      CandidateRun candidateRun, List<CandidateRun> rivals, Map<CandidateRun, TimingScore> scores) {
    TimingScore own = Objects.requireNonNull(scores.get(candidateRun));
    return rivals.stream().anyMatch(rival -> leads(Objects.requireNonNull(scores.get(rival)), own));
  }

  private static boolean leads(TimingScore rival, TimingScore own) {
    return rival.ratioOver(own) >= CLEAR_LEAD && rival.over(own).lowerBound() >= CLEAR_LEAD;
  }
}
