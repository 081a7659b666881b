package io.lathe.internal.select;

import io.lathe.internal.measure.Speedup;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.internal.report.ConfirmationRun.FastestCalls;
import io.lathe.internal.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Puts a selection that has a winner into words. */
record VerdictText(Selection selection, Rules rules) {
  String reason() {
    CandidateRun winner = selection.winner().orElseThrow();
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
        selection
            .standings()
            .baseline()
            .map(CandidateRun::name)
            .equals(Optional.of(duel.incumbent()));
    return "%s was %s as fast as %s %s, %s."
        .formatted(
            duel.challenger(),
            Speedup.format(duel.speedup().ratio()),
            baseline ? "the baseline, " + duel.incumbent() + "," : duel.incumbent(),
            measure(),
            evidence(duel));
  }

  private String whyNoChallenger(CandidateRun baseline) {
    String bar = Numbers.exact(rules.minSpeedup()) + "x";
    if (!selection.duels().isEmpty()) {
      return selection.duels().stream()
          .map(duel -> defeat(duel, bar))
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

  private String defeat(Duel duel, String bar) {
    String ratio = Speedup.format(duel.speedup().ratio());
    FastestCalls fastest = duel.fastestCalls();
    if (fastest != null && !fastest.suffice() && duel.speedup().ratio() >= rules.minSpeedup()) {
      return ("%s was %s as fast %s, but the machine was busy, and its fastest calls were at %s"
              + " where %s is needed; optimize again when the machine is quiet")
          .formatted(
              duel.challenger(),
              ratio,
              measure(),
              Speedup.format(fastest.ratio()),
              Speedup.format(fastest.needed()));
    }
    return "%s does not clearly reach %s %s, at %s %s"
        .formatted(duel.challenger(), bar, measure(), ratio, evidence(duel));
  }

  private String evidence(Duel duel) {
    return "in %s (95%% interval from %s)"
        .formatted(
            selection.heats().freshness().describe(duel.heats().size()),
            Speedup.format(duel.speedup().lowerBound()));
  }

  private String measure() {
    return switch (rules.goal().objectiveInForce()) {
      case MEAN -> "on average";
      case P99 -> "at P99";
      case LIFECYCLE -> "over its life cycle";
    };
  }
}
