package io.lathe.internal.select;

import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.TimingScore;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Report;
import io.lathe.internal.routing.CallRange;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.routing.RoutingCandidate;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Candidate;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * The plans that won different cases, as one. It is also the routing plan's meter: a call is timed
 * where its member lives, and the time to find that member is added.
 *
 * @param meters where each member is timed
 */
record Routing(
    List<CandidateRun> members,
    Routes routes,
    List<Case> cases,
    Clock clock,
    Function<CandidateRun, Meter> meters)
    implements Meter {
  private static final int LOOKUPS = 20;

  /** Returns the routing that a race suggests, unless one plan is as good on every signature. */
  static Optional<Routing> suggestedBy(Rules rules, Map<CandidateRun, Timings> race, Clock clock) {
    List<CandidateRun> able = mayJoin(rules, race);
    Optional<CandidateRun> overall = rules.best(able.stream(), race);
    if (overall.isEmpty()) {
      return Optional.empty();
    }
    List<CandidateRun> winners =
        scoresBySignature(rules, race).stream()
            .map(scores -> winner(overall.get(), able, scores, rules.minSpeedup()))
            .toList();
    List<CandidateRun> members = winners.stream().distinct().toList();
    if (members.size() < 2) {
      return Optional.empty();
    }
    Map<Map<String, Shape>, Integer> table = new LinkedHashMap<>();
    Map<CallRange, Integer> ranges = new LinkedHashMap<>();
    for (CallRange signature : signatures(rules.cases())) {
      int member = members.indexOf(winners.get(table.size() + ranges.size()));
      if (signature.isExact()) {
        table.put(signature.min(), member);
      } else {
        ranges.put(signature, member);
      }
    }
    Routes routes = new Routes(table, ranges, Math.max(members.indexOf(overall.get()), 0));
    return Optional.of(new Routing(members, routes, rules.cases(), clock, CandidateRun::meter));
  }

  /** Another plan takes a signature from the best one only on evidence, as it adds its costs. */
  private static CandidateRun winner(
      CandidateRun overall,
      List<CandidateRun> able,
      Map<CandidateRun, TimingScore> scores,
      double minSpeedup) {
    TimingScore home = Objects.requireNonNull(scores.get(overall));
    CandidateRun best = overall;
    TimingScore bestScore = home;
    for (CandidateRun each : able) {
      TimingScore score = Objects.requireNonNull(scores.get(each));
      if (score.ratioOver(bestScore) > 1 && score.over(home).lowerBound() >= minSpeedup) {
        best = each;
        bestScore = score;
      }
    }
    return best;
  }

  /** A plan over the P99 limit may still serve the cases that it is fast on. */
  static List<CandidateRun> mayJoin(Rules rules, Map<CandidateRun, Timings> race) {
    return race.keySet().stream().filter(each -> rules.breaches(each).isEmpty()).toList();
  }

  /** Returns each plan's score on each signature. Cases of one signature cannot be told apart. */
  static List<Map<CandidateRun, TimingScore>> scoresBySignature(
      Rules rules, Map<CandidateRun, Timings> race) {
    List<Map<CandidateRun, TimingScore>> all = new ArrayList<>();
    for (CallRange signature : signatures(rules.cases())) {
      Map<CandidateRun, TimingScore> scores = new LinkedHashMap<>();
      race.forEach(
          (candidateRun, timings) -> {
            Timings part = timings.only(i -> signature(rules.cases().get(i)).equals(signature));
            scores.put(candidateRun, rules.ranksByTail() ? part.quantile(0.99) : part.mean());
          });
      all.add(scores);
    }
    return all;
  }

  private static CallRange signature(Case of) {
    return of.ranged()
        .map(calls -> new CallRange(calls.ranges()))
        .orElseGet(() -> CallRange.of(Routes.signature(of.sample())));
  }

  private static List<CallRange> signatures(List<Case> cases) {
    return cases.stream()
        .filter(each -> each.weight() > 0)
        .map(Routing::signature)
        .distinct()
        .toList();
  }

  /** Returns the same routing, timed on copies of its members. */
  Routing over(Function<CandidateRun, Meter> copies) {
    return new Routing(members, routes, cases, clock, copies);
  }

  Candidate candidate() {
    SequencedMap<String, Candidate> candidates = new LinkedHashMap<>();
    members.forEach(member -> candidates.put(member.name(), member.candidate()));
    return new RoutingCandidate(candidates, routes);
  }

  /** The members have made their first calls already. */
  Map<String, SetupCosts.FirstCall> firstCalls() {
    Map<String, SetupCosts.FirstCall> first = new LinkedHashMap<>();
    for (Case each : cases) {
      first.put(each.name(), memberFor(each.sample()).costs().firstCall(each.name()));
    }
    return first;
  }

  List<Report.Route> describe() {
    return members.stream()
        .map(
            member ->
                new Report.Route(
                    member.name(),
                    cases.stream()
                        .filter(each -> memberFor(each.sample()).equals(member))
                        .map(Case::name)
                        .toList(),
                    member.equals(members.get(routes.fallback()))))
        .toList();
  }

  private CandidateRun memberFor(Map<String, Tensor> inputs) {
    return members.get(routes.memberFor(Routes.signature(inputs)));
  }

  @Override
  public Call first(Map<String, Tensor> inputs) {
    return meters.apply(memberFor(inputs)).first(inputs);
  }

  @Override
  public List<Double> time(Map<String, Tensor> inputs, Block block) {
    if (block.draws().isEmpty()) {
      double lookup = lookupMillis(inputs);
      return meters.apply(memberFor(inputs)).time(inputs, block).stream()
          .map(millis -> millis + lookup)
          .toList();
    }
    // A draw may have the shapes of another case, and so go to another member.
    Map<CandidateRun, Iterator<Double>> times = new HashMap<>();
    block.draws().stream()
        .collect(Collectors.groupingBy(this::memberFor, LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (member, own) ->
                times.put(
                    member,
                    meters
                        .apply(member)
                        .time(inputs, new Block(block.leadMillis(), own.size(), own))
                        .iterator()));
    return block.draws().stream()
        .map(draw -> Objects.requireNonNull(times.get(memberFor(draw))).next() + lookupMillis(draw))
        .toList();
  }

  private double lookupMillis(Map<String, Tensor> inputs) {
    long start = clock.nanos();
    for (int i = 0; i < LOOKUPS; i++) {
      var _ = memberFor(inputs);
    }
    return (clock.nanos() - start) / 1e6 / LOOKUPS;
  }

  @Override
  public void awaitIdle() {
    members.forEach(member -> meters.apply(member).awaitIdle());
  }

  @Override
  public Duration cpuTime() {
    return members.stream().map(meters).map(Meter::cpuTime).reduce(Duration.ZERO, Duration::plus);
  }

  @Override
  public double setupSeconds() {
    return members.stream().mapToDouble(member -> member.costs().setupSeconds()).sum();
  }

  @Override
  public Memory memory() {
    return members.stream()
        .map(member -> member.costs().memory())
        .reduce(Memory::plus)
        .orElseThrow();
  }
}
