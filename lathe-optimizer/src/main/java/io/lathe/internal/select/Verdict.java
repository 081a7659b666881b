package io.lathe.internal.select;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Puts a selection that has a winner into words. */
record Verdict(Selection selection, Rules rules) {
  String reason() {
    Entrant winner = selection.winner().orElseThrow();
    Standings standings = selection.standings();
    if (standings.baseline().equals(Optional.of(winner))) {
      return "The baseline, " + winner.name() + ", stays: " + whyNoChallenger(winner) + ".";
    }
    List<Duel> won = selection.duels().stream().filter(Duel::won).toList();
    String victories = won.stream().map(this::victory).collect(Collectors.joining(" "));
    if (standings.baseline().filter(standings.qualified()::contains).isPresent()) {
      return victories;
    }
    String why =
        standings
            .baseline()
            .map(baseline -> "the baseline, " + baseline.name() + ", breaks a limit")
            .orElse("no baseline is valid");
    return "%s is the best valid plan %s; %s. %s"
        .formatted(winner.name(), measure(), why, victories)
        .strip();
  }

  private String victory(Duel duel) {
    boolean baseline =
        selection.standings().baseline().map(Entrant::name).equals(Optional.of(duel.incumbent()));
    return "%s was %s as fast as %s %s, %s."
        .formatted(
            duel.challenger(),
            Speedup.format(duel.speedup().ratio()),
            baseline ? "the baseline, " + duel.incumbent() + "," : duel.incumbent(),
            measure(),
            evidence(duel.speedup()));
  }

  private String whyNoChallenger(Entrant baseline) {
    String bar = Numbers.exact(rules.minSpeedup()) + "x";
    if (!selection.duels().isEmpty()) {
      return selection.duels().stream()
          .map(
              duel ->
                  "%s does not clearly reach %s %s, at %s %s"
                      .formatted(
                          duel.challenger(),
                          bar,
                          measure(),
                          Speedup.format(duel.speedup().ratio()),
                          evidence(duel.speedup())))
          .collect(Collectors.joining("; "));
    }
    return selection
        .standings()
        .challenger()
        .map(
            best ->
                "the best challenger, %s, ran at %s its speed %s, and must reach %s"
                    .formatted(
                        best.name(),
                        Speedup.format(
                            rules
                                .score(best, selection.race())
                                .ratioOver(rules.score(baseline, selection.race()))),
                        measure(),
                        bar))
        .orElse("no challenger is valid");
  }

  private static String evidence(Speedup speedup) {
    return "in a fresh run of %s paired rounds (95%% interval from %s)"
        .formatted(speedup.rounds(), Speedup.format(speedup.lowerBound()));
  }

  private String measure() {
    return switch (rules.goal().objectiveInForce()) {
      case MEAN -> "on average";
      case P99 -> "at P99";
      case LIFECYCLE -> "over its life cycle";
    };
  }
}
