package io.lathe.internal.measure;

import io.lathe.internal.util.Quantiles;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Times plans against each other, host to host. In each round every plan takes one short turn, in
 * shuffled order, so that whatever else the machine does falls on all of them alike. In a case with
 * ranges, each round has new calls from the distribution, the same for every plan.
 */
public final class Race {
  private static final double WARM_UP_MILLIS = 200;
  private static final int PACING_CALLS = 5;

  /** A block has few calls, and a new JVM needs many short ones to compile the way to the plan. */
  private static final int WARM_UP_BLOCKS = 50;

  /** A race of calls as short as this is nearly all waiting between turns, so it is cut by half. */
  private static final double TINY_CALL_MILLIS = 0.1;

  /**
   * A race ends only on a multiple of so many draws, which has one from each eighth of the sizes.
   */
  private static final int STRATA = 8;

  /** The calls of each case that a full heat should have. */
  private static final int HEAT_CALLS = 16;

  /**
   * When a race ends, counted from its start. Lengths are multiples of the pace's.
   *
   * @param wantedRounds slow plans may overrun the length to reach these, up to {@code longest}
   */
  private record Distance(
      double length, int minRounds, int wantedRounds, double longest, int maxRounds) {
    /** For a field in which only the baseline and one other plan are left. */
    static final Distance THIN = new Distance(1, 8, 8, 1, 100);

    static final Distance CROWDED = new Distance(1, 8, 32, 8, 100);

    static final Distance QUICK_HEAT = new Distance(0.1, 2, 3, 0.3, 6);

    /**
     * Calls on the CPU vary with all else that the host does, and its heats are slow to start, so
     * more rounds settle a race there sooner than more heats would.
     */
    static Distance fullHeat(int turnCalls, Pace pace) {
      return new Distance(pace.spins() ? 0.7 : 0.2, 2, Math.ceilDiv(HEAT_CALLS, turnCalls), 1, 100);
    }

    /** Returns the share that is done, which is 1 at the end. */
    double done(double lengths, double rounds) {
      double spent = Math.max(lengths / length, rounds / maxRounds);
      double enough = Math.max(rounds / wantedRounds, lengths / longest);
      return Math.min(Math.min(spent, enough), Math.min(rounds / minRounds, 1));
    }
  }

  /** Losers are looked for after this round, and again each time that the rounds have doubled. */
  private static final int FIRST_LOOK = 4;

  /**
   * How long a race and each turn in it last.
   *
   * @param race in milliseconds, unless slow plans need longer for enough rounds
   * @param turn the milliseconds of a plan's timed calls of one case in one round
   * @param turnCalls the most such calls
   * @param lead the milliseconds of untimed calls before them, which wake threads and fill caches
   * @param longCall from these milliseconds on, what ran before a call makes no difference to it
   * @param spins whether the plans work on the CPU, where threads go on spinning after a turn
   * @param confirmation the milliseconds for all heats, unless the fewest take longer
   */
  public record Pace(
      double race,
      double turn,
      int turnCalls,
      double lead,
      double longCall,
      boolean spins,
      double confirmation) {
    /** The fewest rounds of the shortest turns, which tell only large differences apart. */
    public static final Pace QUICK = new Pace(50, 2, 5, 0, 0, false, 0);

    /**
     * A CPU turn pays for the last plan's threads to sleep and its own to wake, so it is longer.
     */
    public static Pace of(Device device) {
      return device == Device.CPU
          ? new Pace(4000, 30, 15, 5, 50, true, 90_000)
          : new Pace(3500, 10, 15, 0.5, 5, false, 30_000);
    }

    /** Returns a pace with three times the calls, which the tail of a distribution needs. */
    public Pace forTails() {
      return new Pace(3 * race, 3 * turn, 3 * turnCalls, lead, longCall, spins, 2 * confirmation);
    }

    /** Whether there is time to open the plans anew for each heat. */
    public boolean reopens() {
      return confirmation > 0;
    }
  }

  /** A plan, with a guard around its {@link Meter}. */
  public interface Runner {
    /** Returns the calls' milliseconds, or nothing if one failed, which ends the race. */
    Optional<List<Double>> time(String caseName, Map<String, Tensor> inputs, Meter.Block block);

    void awaitIdle();
  }

  private final List<Case> cases;
  private final List<CaseInputs> inputs;
  private final Pace pace;
  private final Clock clock;
  private final Progress progress;
  private final Random random = new Random(0);

  public Race(List<Case> cases, Pace pace, Clock clock, Progress progress) {
    this.cases = cases;
    this.inputs = cases.stream().map(CaseInputs::new).toList();
    this.pace = pace;
    this.clock = clock;
    this.progress = progress;
  }

  /**
   * Returns each runner's timings, in order, or nothing if one of them failed.
   *
   * @param losers picks, from the timings so far of those still running, any that need not go on
   */
  public <R extends Runner> Optional<Map<R, Timings>> run(
      String work, List<R> runners, Function<Map<R, Timings>, Set<R>> losers) {
    Run<R> run = new Run<>(work, lanes(runners, 0), losers);
    return run.warmUp()
        ? run.to(() -> run.running.size() > 2 ? Distance.CROWDED : Distance.THIN)
        : Optional.empty();
  }

  public Pace pace() {
    return pace;
  }

  public Clock clock() {
    return clock;
  }

  /**
   * Calls a plan that has just been opened once on each case and on the ends of its ranges, which
   * may allocate and compile.
   */
  public void prime(Meter meter) {
    for (CaseInputs each : inputs) {
      meter.time(each.sample(), new Meter.Block(0, 1));
      each.ends().forEach(end -> meter.time(end, new Meter.Block(0, 1)));
    }
  }

  /** Prepares short races of the same runners, each of which may have a new plan every time. */
  public <R extends Runner> Heats<R> heats(List<R> runners) {
    return new Heats<>(lanes(runners, CaseInputs.FIRST_CONFIRMING_DRAW));
  }

  /** Short races in which a runner's turns have the same calls, so that they add up to one. */
  public final class Heats<R extends Runner> {
    private final List<Lane<R>> lanes;

    private Heats(List<Lane<R>> lanes) {
      this.lanes = lanes;
    }

    /**
     * Runs one more, and returns its timings, or nothing if a runner failed.
     *
     * @param quick whether a rough figure will do; drawn calls differ too much for that
     */
    public Optional<Map<R, Timings>> next(String work, boolean quick) {
      int before = lanes.getFirst().rounds;
      Run<R> run = new Run<>(work, lanes, _ -> Set.of());
      Optional<Map<R, Timings>> heat =
          run.warmUp()
              ? run.to(
                  () ->
                      quick && run.drawnCases().findAny().isEmpty()
                          ? Distance.QUICK_HEAT
                          : Distance.fullHeat(turnCalls(), pace))
              : Optional.empty();
      heat.ifPresent(all -> all.replaceAll((_, timings) -> timings.since(before)));
      return heat;
    }

    /** Returns the milliseconds that all may take. A doubtful gain on a tiny call is worth few. */
    public double timeLimit() {
      return pace.confirmation() / (areTiny(lanes) ? 4 : 1);
    }

    private int turnCalls() {
      return lanes.stream()
          .flatMap(lane -> lane.blocks.stream())
          .mapToInt(Meter.Block::calls)
          .min()
          .orElseThrow();
    }

    /** Returns the timings of all so far. */
    public Map<R, Timings> pooled() {
      return timings(lanes);
    }
  }

  private <R extends Runner> List<Lane<R>> lanes(List<R> runners, int firstDraw) {
    return runners.stream().map(runner -> new Lane<>(runner, firstDraw)).toList();
  }

  private <R extends Runner> boolean areTiny(List<Lane<R>> lanes) {
    return lanes.stream().allMatch(lane -> lane.tiny);
  }

  private final class Run<R extends Runner> {
    private final String work;
    private final List<Lane<R>> lanes;
    private final List<Lane<R>> running;
    private final Function<Map<R, Timings>, Set<R>> losers;
    private long start;
    private int round;

    Run(String work, List<Lane<R>> lanes, Function<Map<R, Timings>, Set<R>> losers) {
      this.work = work;
      this.lanes = lanes;
      this.running = new ArrayList<>(lanes);
      this.losers = losers;
    }

    boolean warmUp() {
      progress.step(work, 0, 100);
      boolean warm = lanes.stream().allMatch(Lane::warmUp);
      if (warm) {
        drawnCases().forEach(this::levelTurns);
      }
      start = clock.nanos();
      return warm;
    }

    private IntStream drawnCases() {
      return IntStream.range(0, cases.size()).filter(i -> inputs.get(i).areDrawn());
    }

    /** Rounds are compared in pairs, so every plan makes the same draws in one. */
    private void levelTurns(int index) {
      int fewest = lanes.stream().mapToInt(lane -> lane.blocks.get(index).calls()).min().orElse(1);
      int calls = inputs.get(index).drawsPerTurn(fewest);
      for (Lane<R> lane : lanes) {
        lane.blocks.set(index, new Meter.Block(lane.blocks.get(index).leadMillis(), calls));
      }
    }

    private boolean coversAllSizes() {
      return drawnCases()
          .allMatch(i -> round * lanes.getFirst().blocks.get(i).calls() % STRATA == 0);
    }

    Optional<Map<R, Timings>> to(Supplier<Distance> end) {
      double length = pace.race() / (areTiny(lanes) ? 2 : 1);
      double done = 0;
      while (done < 1 || !coversAllSizes()) {
        Collections.shuffle(running, random);
        if (!running.stream().allMatch(Lane::turn)) {
          return Optional.empty();
        }
        round++;
        if (round >= FIRST_LOOK && Integer.bitCount(round) == 1) {
          Set<R> out = losers.apply(timings(lanes.stream().filter(running::contains).toList()));
          running.removeIf(lane -> out.contains(lane.runner));
        }
        done = end.get().done((clock.nanos() - start) / 1e6 / length, round);
        progress.step(work, (int) (100 * done), 100);
      }
      return Optional.of(timings(lanes));
    }
  }

  private static <R extends Runner> Map<R, Timings> timings(List<Lane<R>> lanes) {
    Map<R, Timings> timings = new LinkedHashMap<>();
    lanes.forEach(lane -> timings.put(lane.runner, lane.timings()));
    return timings;
  }

  private final class Lane<R extends Runner> {
    private final R runner;
    private final int firstDraw;
    private final List<Meter.Block> blocks = new ArrayList<>();
    private final List<List<Double>> samples = new ArrayList<>();
    private int rounds;
    private boolean tiny = true;

    Lane(R runner, int firstDraw) {
      this.runner = runner;
      this.firstDraw = firstDraw;
    }

    boolean warmUp() {
      for (int i = 0; i < cases.size(); i++) {
        CaseInputs calls = inputs.get(i);
        // The typical call may have code of its own, which leaves that of the other sizes cold.
        if (calls.areDrawn() && warmUp(i, calls.ends().getLast()).isEmpty()) {
          return false;
        }
        Optional<List<Double>> took = warmUp(i, calls.sample());
        if (took.isEmpty()) {
          return false;
        }
        if (blocks.size() == i) {
          fixTurn(Quantiles.median(took.get()));
        }
      }
      rest();
      return true;
    }

    /** Returns the times of the last calls. */
    private Optional<List<Double>> warmUp(int index, Map<String, Tensor> call) {
      Optional<List<Double>> took = time(index, call, new Meter.Block(0, 1));
      double first = took.map(List::getFirst).orElse(Double.MAX_VALUE);
      double warmUp = Math.min(WARM_UP_MILLIS, pace.race() / 10);
      if (first >= warmUp) {
        return took;
      }
      Meter.Block block = new Meter.Block(warmUp, first < pace.turn() ? PACING_CALLS : 1);
      // The fastest call says how many blocks the time is worth: neither load nor cold code counts.
      double fastest = first;
      int made = 0;
      do {
        took = time(index, call, block);
        fastest = Math.min(fastest, took.map(Collections::min).orElse(0.0));
      } while (took.isPresent()
          && ++made < WARM_UP_BLOCKS
          && made * LocalMeter.MAX_LEAD_CALLS * fastest < warmUp / 2);
      return took;
    }

    /**
     * Fixes the number of calls in a turn on the next case. A turn that ended by the clock would
     * have fewer calls when they are slow, and so flatter the mean and the tail.
     */
    private void fixTurn(double millis) {
      tiny &= millis < TINY_CALL_MILLIS;
      blocks.add(
          new Meter.Block(
              millis < pace.longCall() ? pace.lead() : 0,
              Math.clamp(Math.round(pace.turn() / millis), 1, pace.turnCalls())));
      samples.add(new ArrayList<>());
    }

    boolean turn() {
      for (int i = 0; i < cases.size(); i++) {
        CaseInputs calls = inputs.get(i);
        Meter.Block block = calls.withDraws(blocks.get(i), firstDraw + samples.get(i).size());
        Optional<List<Double>> took = time(i, calls.sample(), block);
        if (took.isEmpty()) {
          return false;
        }
        samples.get(i).addAll(took.get());
      }
      rounds++;
      rest();
      return true;
    }

    private void rest() {
      if (pace.spins()) {
        runner.awaitIdle();
      }
    }

    private Optional<List<Double>> time(int index, Map<String, Tensor> call, Meter.Block block) {
      return runner.time(cases.get(index).name(), call, block);
    }

    Timings timings() {
      double total = cases.stream().mapToDouble(Case::weight).sum();
      List<Timings.Series> series = new ArrayList<>();
      for (int i = 0; i < cases.size(); i++) {
        Case each = cases.get(i);
        series.add(
            new Timings.Series(
                each.name(),
                each.weight() / total,
                List.copyOf(samples.get(i)),
                inputs.get(i).areDrawn()));
      }
      return Timings.of(series, rounds);
    }
  }
}
