package io.lathe.internal.measure;

import io.lathe.internal.workload.Case;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/**
 * Times plans against each other, host to host. In each round every plan takes one short turn, in
 * shuffled order, so that whatever else the machine does falls on all of them alike.
 */
public final class Race {
  private static final double WARM_UP_MILLIS = 200;
  private static final int MAX_UNTIMED_CALLS = 100;
  private static final int MAX_TURN_CALLS = 15;
  private static final int MIN_ROUNDS = 8;
  private static final int MAX_ROUNDS = 100;

  /** Beyond this, a call is so long that what ran before it makes no difference to it. */
  private static final double LONG_CALL_MILLIS = 500;

  /**
   * How long a race and each turn in it last, in milliseconds.
   *
   * @param lead how long a turn runs untimed, after waiting for the last plan's threads to sleep
   */
  private record Pace(double race, double turn, double lead) {
    /** A CPU turn pays for that wait and for waking its own threads, so it is longer. */
    static Pace of(Device device) {
      return device == Device.CPU ? new Pace(4000, 30, 5) : new Pace(2500, 10, 0);
    }
  }

  private final List<Case> cases;
  private final List<Map<String, Tensor>> inputs;
  private final Pace pace;
  private final Clock clock;
  private final Progress progress;
  private final Random random = new Random(0);

  /** Makes one call, and frees its outputs. */
  public interface Runner {
    /** Returns its milliseconds, or nothing if the call failed, which ends the race. */
    Optional<Double> call(Map<String, Tensor> inputs);
  }

  public Race(List<Case> cases, Device device, Clock clock, Progress progress) {
    this.cases = cases;
    // All plans read the same memory, since its placement changes the cost of a copy to the GPU.
    this.inputs = cases.stream().map(each -> Case.copy(each.sample())).toList();
    this.pace = Pace.of(device);
    this.clock = clock;
    this.progress = progress;
  }

  /** Returns each runner's timings, in order, or nothing if one of them failed. */
  public Optional<List<Timings>> run(String work, List<? extends Runner> runners) {
    progress.step(work, 0, 100);
    List<Lane> lanes = runners.stream().map(Lane::new).toList();
    lanes.forEach(Lane::warmUp);
    List<Lane> order = new ArrayList<>(lanes);
    long start = clock.nanos();
    double done = 0;
    for (int round = 1; done < 1 && lanes.stream().noneMatch(lane -> lane.failed); round++) {
      Collections.shuffle(order, random);
      order.forEach(Lane::turn);
      double spent = Math.max(millisSince(start) / pace.race(), (double) round / MAX_ROUNDS);
      done = Math.min(Math.min(spent, (double) round / MIN_ROUNDS), 1);
      progress.step(work, (int) (100 * done), 100);
    }
    return lanes.stream().anyMatch(lane -> lane.failed)
        ? Optional.empty()
        : Optional.of(lanes.stream().map(lane -> new Timings(lane.series, lane.rounds)).toList());
  }

  private double millisSince(long start) {
    return Math.max(clock.nanos() - start, 1) / 1e6;
  }

  private final class Lane {
    private final Runner runner;
    private final List<Timings.Series> series = new ArrayList<>();
    private final List<Double> rounds = new ArrayList<>();
    private final double[] warmMillis = new double[cases.size()];
    private boolean failed;

    Lane(Runner runner) {
      this.runner = runner;
      double total = cases.stream().mapToDouble(Case::weight).sum();
      for (Case each : cases) {
        series.add(new Timings.Series(each.name(), each.weight() / total, new ArrayList<>()));
      }
    }

    void warmUp() {
      for (int i = 0; i < cases.size(); i++) {
        warmMillis[i] = calls(i, WARM_UP_MILLIS, MAX_UNTIMED_CALLS).getLast();
      }
    }

    void turn() {
      double round = 0;
      for (int i = 0; i < cases.size(); i++) {
        if (pace.lead() > 0 && warmMillis[i] < LONG_CALL_MILLIS) {
          clock.awaitIdle();
          calls(i, pace.lead(), MAX_UNTIMED_CALLS);
        }
        List<Double> timed = calls(i, pace.turn(), MAX_TURN_CALLS);
        series.get(i).samples().addAll(timed);
        round += series.get(i).share() * Timings.median(timed);
      }
      rounds.add(round);
    }

    /** Makes at least one call, and more until either limit is reached. */
    private List<Double> calls(int index, double millis, int count) {
      List<Double> times = new ArrayList<>();
      double spent = 0;
      do {
        Optional<Double> took = runner.call(inputs.get(index));
        failed = took.isEmpty();
        times.add(took.orElse(1.0));
        spent += times.getLast();
      } while (!failed && spent < millis && times.size() < count);
      return times;
    }
  }
}
