package io.lathe.internal.select;

import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Speedup;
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
 * @param fresh the timings of the finalists; empty if there was no confirmation run
 */
record Selection(
    Optional<Entrant> winner,
    Standings standings,
    Map<Entrant, Timings> race,
    Map<Entrant, Timings> fresh,
    List<Duel> duels) {

  /**
   * Races the plans and picks one; returns nothing if a plan failed while it was being timed.
   *
   * @param router enters a verified routing plan, if the first race's timings call for one
   */
  static Optional<Selection> of(
      List<Entrant> field,
      Race track,
      Rules rules,
      Function<Map<Entrant, Timings>, Optional<Entrant>> router) {
    return track
        .run("Measuring", field, sofar -> EarlyStop.losers(rules, sofar))
        .flatMap(race -> confirm(race, router.apply(race), track, rules));
  }

  /** The best of several looks better than it is, so only a fresh run can unseat a plan. */
  private static Optional<Selection> confirm(
      Map<Entrant, Timings> race, Optional<Entrant> routing, Race track, Rules rules) {
    Standings standings = Standings.of(rules, race);
    Optional<Entrant> baseline = standings.baseline().filter(standings.qualified()::contains);
    Optional<Entrant> incumbent = baseline.or(standings::challenger);
    Optional<Entrant> challenger =
        baseline.flatMap(
            held ->
                standings
                    .challenger()
                    .filter(
                        best ->
                            rules.score(best, race).ratioOver(rules.score(held, race))
                                >= rules.minSpeedup()));
    List<Entrant> contenders = Stream.concat(challenger.stream(), routing.stream()).toList();
    if (contenders.isEmpty()) {
      return Optional.of(new Selection(incumbent, standings, race, Map.of(), List.of()));
    }
    List<Entrant> finalists =
        Stream.of(standings.baseline().stream(), incumbent.stream(), contenders.stream())
            .flatMap(each -> each)
            .distinct()
            .toList();
    Function<Map<Entrant, Timings>, Selection> judge =
        fresh -> {
          Optional<Entrant> winner = incumbent;
          List<Duel> duels = new ArrayList<>();
          for (Entrant contender : contenders) {
            if (qualifies(contender, race, fresh, rules)
                && (winner.isEmpty() || unseats(contender, winner.get(), fresh, rules, duels))) {
              winner = Optional.of(contender);
            }
          }
          return new Selection(winner, standings, race, fresh, duels);
        };
    return track
        .runUntil(
            "Confirming " + contenders.getLast().name(),
            finalists,
            sofar -> judge.apply(sofar).duels().stream().allMatch(duel -> isSettled(duel, rules)))
        .map(judge);
  }

  /** A duel stays open while the contender is ahead and may yet prove to clear the bar. */
  private static boolean isSettled(Duel duel, Rules rules) {
    Speedup speedup = duel.speedup();
    return duel.won()
        || speedup.ratio() <= 1
        || Objects.requireNonNull(speedup.upperBound()) < rules.minSpeedup();
  }

  /** Limits are judged on the times in a plan's row. */
  private static boolean qualifies(
      Entrant entrant, Map<Entrant, Timings> race, Map<Entrant, Timings> fresh, Rules rules) {
    Timings own = Objects.requireNonNull(race.getOrDefault(entrant, fresh.get(entrant)));
    return rules.breaches(entrant, own).isEmpty();
  }

  private static boolean unseats(
      Entrant contender,
      Entrant incumbent,
      Map<Entrant, Timings> fresh,
      Rules rules,
      List<Duel> duels) {
    Speedup speedup = rules.score(contender, fresh).over(rules.score(incumbent, fresh));
    boolean won = speedup.lowerBound() >= rules.minSpeedup();
    duels.add(new Duel(contender.name(), incumbent.name(), speedup, won));
    return won;
  }

  /** Returns the race whose times stand in a plan's row, which is empty if it ran in none. */
  Map<Entrant, Timings> raceOf(Entrant entrant) {
    return race.containsKey(entrant) ? race : fresh.containsKey(entrant) ? fresh : Map.of();
  }

  /** Returns the last duel that was won, or else the first. */
  Optional<Duel> decidingDuel() {
    return duels.reversed().stream().filter(Duel::won).findFirst().or(duels.stream()::findFirst);
  }

  Optional<ConfirmationRun> confirmationRun() {
    List<ConfirmationRun.Finalist> finalists = new ArrayList<>();
    fresh.forEach(
        (entrant, timings) ->
            finalists.add(
                new ConfirmationRun.Finalist(
                    entrant.name(),
                    timings.latency(),
                    timings.cases().stream()
                        .map(
                            each ->
                                new ConfirmationRun.Calls(
                                    each.name(), each.samples(), timings.callsPerRound(each)))
                        .toList())));
    return fresh.isEmpty() ? Optional.empty() : Optional.of(new ConfirmationRun(finalists, duels));
  }
}
