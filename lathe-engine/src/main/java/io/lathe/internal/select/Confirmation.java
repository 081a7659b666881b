package io.lathe.internal.select;

import io.lathe.internal.measure.HeatRatios;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.ConfirmationRun.Duel;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Races the finalists in short heats, each on new copies of them, until the matter is settled. */
final class Confirmation {
  /** The machine counts as busy if this share of the probes, two in each heat, found it so. */
  private static final double BUSY_SHARE = 1 / 3.0;

  /**
   * Plans that are slow to open get few heats, and the bounds of three are so wide that even twice
   * the speed may not show. So a contender that is this far ahead on average gets longer.
   */
  private static final double PROMISING = 1.2;

  private static final int OVERTIME = 4;

  private final Race race;
  private final PlanCopies copies;
  private final List<Finalist> finalists;
  private final Race.Heats<Finalist> track;
  private final List<Map<CandidateRun, Timings>> heats = new ArrayList<>();
  private int busyProbes;

  Confirmation(List<CandidateRun> candidateRuns, Race race, PlanCopies copies) {
    this.race = race;
    this.copies = copies;
    this.finalists = candidateRuns.stream().map(Finalist::new).toList();
    this.track = race.heats(finalists);
  }

  /**
   * Returns the heats, or nothing if a plan failed in one.
   *
   * @param clear whether the gain seems so large that the fewest heats may be quick ones
   * @param unsettled gives the duels whose outcome more heats could still change
   */
  Optional<HeatResults> run(
      String work, boolean clear, Function<HeatResults, List<Duel>> unsettled) {
    long start = race.clock().nanos();
    while (runHeat(
        work + ", heat " + (heats.size() + 1), clear && heats.size() < HeatRatios.FEWEST)) {
      int done = heats.size();
      double millisWithNext = (race.clock().nanos() - start) / 1e6 / done * (done + 1);
      if (done >= HeatRatios.FEWEST) {
        HeatResults sofar = sofar();
        List<Duel> open = unsettled.apply(sofar);
        double limit =
            track.timeLimit() * (open.stream().anyMatch(Confirmation::isPromising) ? OVERTIME : 1);
        if (open.isEmpty() || done == HeatRatios.MOST || millisWithNext >= limit) {
          return Optional.of(sofar);
        }
      }
    }
    return Optional.empty();
  }

  private static boolean isPromising(Duel duel) {
    return duel.speedup().ratio() >= PROMISING;
  }

  private boolean runHeat(String work, boolean quick) {
    Set<CandidateRun> plans = new LinkedHashSet<>();
    for (Finalist each : finalists) {
      plans.addAll(
          each.candidateRun.routing().map(Routing::members).orElse(List.of(each.candidateRun)));
    }
    Map<CandidateRun, Meter> meters = copies.open(plans);
    finalists.forEach(each -> each.moveTo(meters));
    if (race.pace().spins()) {
      finalists.forEach(Finalist::awaitIdle);
    }
    probe();
    Optional<Map<Finalist, Timings>> heat = track.next(work, quick);
    if (heat.isPresent()) {
      heats.add(byCandidate(heat.get()));
      probe();
    }
    return heat.isPresent();
  }

  private void probe() {
    if (race.pace().spins() && race.clock().isBusy()) {
      busyProbes++;
    }
  }

  private HeatResults sofar() {
    Map<CandidateRun, Double> cores = new HashMap<>();
    finalists.forEach(each -> cores.put(each.candidateRun, each.cores()));
    return new HeatResults(
        List.copyOf(heats),
        byCandidate(track.pooled()),
        cores,
        busyProbes >= BUSY_SHARE * 2 * heats.size(),
        copies.freshness());
  }

  private static Map<CandidateRun, Timings> byCandidate(Map<Finalist, Timings> timings) {
    Map<CandidateRun, Timings> all = new LinkedHashMap<>();
    timings.forEach((finalist, own) -> all.put(finalist.candidateRun, own));
    return all;
  }

  /** A plan that is timed on its latest copy. */
  private final class Finalist implements Race.Runner {
    private final CandidateRun candidateRun;
    private Meter meter;
    private long cpuNanos;
    private long nanos;

    Finalist(CandidateRun candidateRun) {
      this.candidateRun = candidateRun;
      this.meter = candidateRun.meter();
    }

    void moveTo(Map<CandidateRun, Meter> copy) {
      meter =
          candidateRun
              .routing()
              .<Meter>map(routing -> routing.over(each -> Objects.requireNonNull(copy.get(each))))
              .orElseGet(() -> Objects.requireNonNull(copy.get(candidateRun)));
    }

    @Override
    public Optional<List<Double>> time(
        String caseName, Map<String, Tensor> inputs, Meter.Block block) {
      cpuNanos -= meter.cpuTime().toNanos();
      nanos -= race.clock().nanos();
      Optional<List<Double>> millis = candidateRun.time(meter, caseName, inputs, block);
      nanos += race.clock().nanos();
      cpuNanos += meter.cpuTime().toNanos();
      return millis;
    }

    @Override
    public void awaitIdle() {
      candidateRun.awaitIdle(meter);
    }

    double cores() {
      return (double) cpuNanos / Math.max(nanos, 1);
    }
  }
}
