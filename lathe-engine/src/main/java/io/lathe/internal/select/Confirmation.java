package io.lathe.internal.select;

import io.lathe.internal.measure.HeatRatios;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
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
import java.util.function.Predicate;

/** Races the finalists in short heats, each on new copies of them, until the matter is settled. */
final class Confirmation {
  /** The machine counts as busy if this share of the probes, two in each heat, found it so. */
  private static final double BUSY_SHARE = 1 / 3.0;

  private final Race race;
  private final Copies copies;
  private final List<Finalist> finalists;
  private final Race.Heats<Finalist> track;
  private final List<Map<Entrant, Timings>> heats = new ArrayList<>();
  private int busyProbes;

  Confirmation(List<Entrant> entrants, Race race, Copies copies) {
    this.race = race;
    this.copies = copies;
    this.finalists = entrants.stream().map(Finalist::new).toList();
    this.track = race.heats(finalists);
  }

  /**
   * Returns the heats, or nothing if a plan failed in one.
   *
   * @param clear whether the gain seems so large that the fewest heats may be quick ones
   */
  Optional<Heats> run(String work, boolean clear, Predicate<Heats> settled) {
    long start = race.clock().nanos();
    while (runHeat(
        work + ", heat " + (heats.size() + 1), clear && heats.size() < HeatRatios.FEWEST)) {
      int done = heats.size();
      double millisWithNext = (race.clock().nanos() - start) / 1e6 / done * (done + 1);
      boolean last = done == HeatRatios.MOST || millisWithNext >= track.timeLimit();
      if (done >= HeatRatios.FEWEST) {
        Heats sofar = sofar();
        if (last || settled.test(sofar)) {
          return Optional.of(sofar);
        }
      }
    }
    return Optional.empty();
  }

  private boolean runHeat(String work, boolean quick) {
    Set<Entrant> plans = new LinkedHashSet<>();
    for (Finalist each : finalists) {
      plans.addAll(each.entrant.routing().map(Routing::members).orElse(List.of(each.entrant)));
    }
    Map<Entrant, Meter> meters = copies.open(plans);
    finalists.forEach(each -> each.moveTo(meters));
    if (race.pace().spins()) {
      finalists.forEach(Finalist::awaitIdle);
    }
    probe();
    Optional<Map<Finalist, Timings>> heat = track.next(work, quick);
    if (heat.isPresent()) {
      heats.add(byEntrant(heat.get()));
      probe();
    }
    return heat.isPresent();
  }

  private void probe() {
    if (race.pace().spins() && race.clock().isBusy()) {
      busyProbes++;
    }
  }

  private Heats sofar() {
    Map<Entrant, Double> cores = new HashMap<>();
    finalists.forEach(each -> cores.put(each.entrant, each.cores()));
    return new Heats(
        List.copyOf(heats),
        byEntrant(track.pooled()),
        cores,
        busyProbes >= BUSY_SHARE * 2 * heats.size(),
        copies.freshness());
  }

  private static Map<Entrant, Timings> byEntrant(Map<Finalist, Timings> timings) {
    Map<Entrant, Timings> all = new LinkedHashMap<>();
    timings.forEach((finalist, own) -> all.put(finalist.entrant, own));
    return all;
  }

  /** A plan that is timed on its latest copy. */
  private final class Finalist implements Race.Runner {
    private final Entrant entrant;
    private Meter meter;
    private long cpuNanos;
    private long nanos;

    Finalist(Entrant entrant) {
      this.entrant = entrant;
      this.meter = entrant.meter();
    }

    void moveTo(Map<Entrant, Meter> copy) {
      meter =
          entrant
              .routing()
              .<Meter>map(routing -> routing.over(each -> Objects.requireNonNull(copy.get(each))))
              .orElseGet(() -> Objects.requireNonNull(copy.get(entrant)));
    }

    @Override
    public Optional<List<Double>> time(
        String caseName, Map<String, Tensor> inputs, Meter.Block block) {
      cpuNanos -= meter.cpuTime().toNanos();
      nanos -= race.clock().nanos();
      Optional<List<Double>> millis = entrant.time(meter, caseName, inputs, block);
      nanos += race.clock().nanos();
      cpuNanos += meter.cpuTime().toNanos();
      return millis;
    }

    @Override
    public void awaitIdle() {
      entrant.awaitIdle(meter);
    }

    double cores() {
      return (double) cpuNanos / Math.max(nanos, 1);
    }
  }
}
