package io.lathe.internal.select;

import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.ConfirmationRun.Duel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Which of the plans that passed parity wins.
 *
 * @param winner empty if every plan broke a limit
 * @param race the timings of every plan but the routing one
 * @param heats the finalists' confirmation run, if there was one
 */
record Selection(
    Optional<CandidateRun> winner,
    Standings standings,
    Map<CandidateRun, Timings> race,
    HeatResults heats,
    List<HeatResults.Judged> judged) {

  /** A challenger that clears the bar by this much in the first race needs only rough heats. */
  private static final double CLEAR_MARGIN = 1.3;

  /**
   * Races the plans and picks one; returns nothing if a plan failed while it was being timed.
   *
   * @param router enters a verified routing plan, if the first race's timings call for one
   */
  static Optional<Selection> of(
      List<CandidateRun> field,
      Race track,
      PlanCopies copies,
      Rules rules,
      Function<Map<CandidateRun, Timings>, Optional<CandidateRun>> router) {
    return track
        .run("Measuring", field, sofar -> EarlyStop.losers(rules, sofar))
        .flatMap(race -> confirm(race, router.apply(race), track, copies, rules));
  }

  /** The best of several looks better than it is, so only a fresh run can unseat a plan. */
  private static Optional<Selection> confirm(
      Map<CandidateRun, Timings> race,
      Optional<CandidateRun> routing,
      Race track,
      PlanCopies copies,
      Rules rules) {
    Standings standings = Standings.of(rules, race);
    Optional<CandidateRun> baseline = standings.baseline().filter(standings.qualified()::contains);
    Optional<CandidateRun> incumbent = baseline.or(standings::challenger);
    Optional<CandidateRun> challenger =
        baseline.flatMap(
            held ->
                standings
                    .challenger()
                    .filter(best -> lead(best, held, race, rules) >= rules.minSpeedup()));
    List<CandidateRun> contenders = Stream.concat(challenger.stream(), routing.stream()).toList();
    if (contenders.isEmpty()) {
      return Optional.of(new Selection(incumbent, standings, race, HeatResults.NONE, List.of()));
    }
    List<CandidateRun> finalists =
        Stream.of(standings.baseline().stream(), incumbent.stream(), contenders.stream())
            .flatMap(each -> each)
            .distinct()
            .toList();
    Function<HeatResults, Selection> judge =
        heats -> {
          Optional<CandidateRun> winner = incumbent;
          List<HeatResults.Judged> duels = new ArrayList<>();
          for (CandidateRun contender : contenders) {
            if (qualifies(contender, race, heats.pooled(), rules)) {
              winner.ifPresent(held -> duels.add(heats.judge(contender, held, rules)));
              if (winner.isEmpty() || duels.getLast().duel().won()) {
                winner = Optional.of(contender);
              }
            }
          }
          return new Selection(winner, standings, race, heats, duels);
        };
    boolean clear =
        routing.isEmpty()
            && !rules.watchesTail()
            && lead(challenger.orElseThrow(), baseline.orElseThrow(), race, rules)
                >= CLEAR_MARGIN * rules.minSpeedup();
    return new Confirmation(finalists, track, copies)
        .run(
            "Confirming " + contenders.getLast().name(),
            clear,
            sofar ->
                judge.apply(sofar).judged().stream()
                    .filter(HeatResults.Judged::open)
                    .map(HeatResults.Judged::duel)
                    .toList())
        .map(judge);
  }

  private static double lead(
      CandidateRun own, CandidateRun other, Map<CandidateRun, Timings> race, Rules rules) {
    return rules.score(own, race).ratioOver(rules.score(other, race));
  }

  /** Limits are judged on the times in a plan's row. */
  private static boolean qualifies(
      CandidateRun candidateRun,
      Map<CandidateRun, Timings> race,
      Map<CandidateRun, Timings> fresh,
      Rules rules) {
    Timings own = Objects.requireNonNull(race.getOrDefault(candidateRun, fresh.get(candidateRun)));
    return rules.breaches(candidateRun, own).isEmpty();
  }

  /** Returns the timings of the finalists, which are none if there was no confirmation run. */
  Map<CandidateRun, Timings> fresh() {
    return heats.pooled();
  }

  List<Duel> duels() {
    return judged.stream().map(HeatResults.Judged::duel).toList();
  }

  /** Returns the race whose times stand in a plan's row, which is empty if it ran in none. */
  Map<CandidateRun, Timings> raceOf(CandidateRun candidateRun) {
    return race.containsKey(candidateRun)
        ? race
        : fresh().containsKey(candidateRun) ? fresh() : Map.of();
  }

  /** Returns the last duel that was won, or else the first. */
  Optional<Duel> decidingDuel() {
    List<Duel> duels = duels();
    return duels.reversed().stream().filter(Duel::won).findFirst().or(duels.stream()::findFirst);
  }

  Optional<ConfirmationRun> confirmationRun() {
    List<ConfirmationRun.Finalist> finalists = new ArrayList<>();
    fresh()
        .forEach(
            (candidateRun, timings) ->
                finalists.add(
                    new ConfirmationRun.Finalist(
                        candidateRun.name(),
                        timings.latency(),
                        timings.cases().stream()
                            .map(
                                each ->
                                    new ConfirmationRun.Calls(
                                        each.name(), each.samples(), timings.callsPerRound(each)))
                            .toList())));
    return finalists.isEmpty()
        ? Optional.empty()
        : Optional.of(new ConfirmationRun(finalists, duels(), heats.freshness()));
  }
}
