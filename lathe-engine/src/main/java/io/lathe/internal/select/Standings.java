package io.lathe.internal.select;

import io.lathe.internal.measure.Timings;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Who is ahead in a race, by the objective.
 *
 * @param qualified the plans that keep to the limits
 * @param baseline the best qualified baseline, or else the best of those that broke a limit
 * @param challenger the best other qualified plan
 * @param leader the best qualified plan of all
 */
record Standings(
    List<CandidateRun> qualified,
    Optional<CandidateRun> baseline,
    Optional<CandidateRun> challenger,
    Optional<CandidateRun> leader) {

  static Standings of(Rules rules, Map<CandidateRun, Timings> race) {
    List<CandidateRun> qualified =
        race.entrySet().stream()
            .filter(lane -> rules.breaches(lane.getKey(), lane.getValue()).isEmpty())
            .map(Map.Entry::getKey)
            .toList();
    return new Standings(
        qualified,
        rules
            .best(qualified.stream().filter(CandidateRun::isBaseline), race)
            .or(() -> rules.best(race.keySet().stream().filter(CandidateRun::isBaseline), race)),
        rules.best(qualified.stream().filter(each -> !each.isBaseline()), race),
        rules.best(qualified.stream(), race));
  }
}
