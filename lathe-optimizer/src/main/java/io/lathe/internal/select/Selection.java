package io.lathe.internal.select;

import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Which of the valid plans wins.
 *
 * @param confirmation the fresh run of the best challenger against the baseline, if there was one
 */
record Selection(
    Entrant winner, Optional<Entrant> baseline, Optional<Speedup> confirmation, String reason) {

  private static final double MIN_SPEEDUP = 1.02;

  /** Races the plans and picks one; returns nothing if a plan failed while it was being timed. */
  static Optional<Selection> of(List<Entrant> field, Race race) {
    Optional<List<Timings>> measured = race.run("Measuring", field);
    if (measured.isEmpty()) {
      return Optional.empty();
    }
    for (int i = 0; i < field.size(); i++) {
      field.get(i).timed(measured.get().get(i));
    }
    Optional<Entrant> baseline = fastest(field.stream().filter(Selection::isBaseline));
    Optional<Entrant> challenger = fastest(field.stream().filter(each -> !isBaseline(each)));
    if (baseline.isEmpty()) {
      Entrant winner = challenger.orElseThrow();
      String reason = winner.name() + " is the fastest valid plan; no baseline is valid.";
      return Optional.of(new Selection(winner, baseline, Optional.empty(), reason));
    }
    if (challenger.isEmpty()) {
      return Optional.of(kept(baseline.get(), Optional.empty(), "no challenger is valid"));
    }
    return duel(baseline.get(), challenger.get(), race);
  }

  /** The best of several looks better than it is, so only a fresh run can crown the challenger. */
  private static Optional<Selection> duel(Entrant baseline, Entrant challenger, Race race) {
    double first = challenger.timings().over(baseline.timings()).median();
    if (first < MIN_SPEEDUP) {
      String why =
          "the best challenger, %s, ran at %s its speed, and must reach %s"
              .formatted(challenger.name(), Speedup.format(first), Speedup.format(MIN_SPEEDUP));
      return Optional.of(kept(baseline, Optional.empty(), why));
    }
    return race.run("Confirming " + challenger.name(), List.of(baseline, challenger))
        .map(fresh -> judge(baseline, challenger, fresh.getLast().over(fresh.getFirst())));
  }

  private static Selection judge(Entrant baseline, Entrant challenger, Speedup fresh) {
    String evidence =
        "in a fresh run of %s paired rounds (at least %s with 95%% confidence)"
            .formatted(fresh.rounds(), Speedup.format(fresh.lowerBound()));
    if (fresh.lowerBound() < MIN_SPEEDUP) {
      String why =
          "%s is not clearly 2%% faster, at %s %s"
              .formatted(challenger.name(), Speedup.format(fresh.median()), evidence);
      return kept(baseline, Optional.of(fresh), why);
    }
    String reason =
        "%s was %s as fast as the baseline, %s, %s."
            .formatted(
                challenger.name(), Speedup.format(fresh.median()), baseline.name(), evidence);
    return new Selection(challenger, Optional.of(baseline), Optional.of(fresh), reason);
  }

  private static Selection kept(Entrant baseline, Optional<Speedup> confirmation, String why) {
    String reason = "The baseline, " + baseline.name() + ", stays: " + why + ".";
    return new Selection(baseline, Optional.of(baseline), confirmation, reason);
  }

  private static boolean isBaseline(Entrant entrant) {
    return entrant.provider().isBaseline() || Pipeline.isReserve(entrant.provider());
  }

  private static Optional<Entrant> fastest(Stream<Entrant> entrants) {
    return entrants.min(Comparator.comparingDouble(each -> each.timings().typical()));
  }
}
