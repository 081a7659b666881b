package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.ConfirmationRun.Freshness;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.ReferenceNoise;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Goal;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.policy.Objective;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * How often selection errs, among a baseline and seven challengers on a simulated noisy machine.
 * docs/performance.md has the model and the figures, for which {@code -Dlathe.runs} gives more
 * runs.
 */
class SimulationTest {
  private static final int RUNS = Integer.getInteger("lathe.runs", 100);
  private static final int CANDIDATES = 8;
  private static final double OPENING_MILLIS = 1500;
  private static final List<Case> CASES = Bench.cases(null, 1).resolve(Bench.MODEL, _ -> {});
  private static final Verifier VERIFIER =
      new Verifier(
          Oracle.answer(Bench.MODEL, CASES),
          Tolerance.DEFAULT,
          new ReferenceNoise(Bench.MODEL.onnx()));

  /**
   * What lasts as long as a process.
   *
   * @param deviation of its speed
   * @param crippled the share of processes that are 1.4 times slower on top
   */
  private record Luck(double deviation, double crippled, double openingMillis) {
    static final Luck NONE = new Luck(0, 0, OPENING_MILLIS);
    static final Luck MILD = new Luck(0.02, 0, OPENING_MILLIS);
    static final Luck WILD = new Luck(0.05, 0.2, OPENING_MILLIS);

    double draw(SplittableRandom random) {
      return Math.exp(deviation * random.nextGaussian())
          * (random.nextDouble() < crippled ? 1.4 : 1);
    }
  }

  @ParameterizedTest
  @CsvSource({"CPU,1,MEAN", "CUDA,1,MEAN", "CUDA,10,MEAN", "CPU,100,MEAN", "CPU,3,P99"})
  void amongEqualsAFalseWinnerIsRare(Device device, double millis, Objective objective) {
    assertThat(challengerWins(device, millis, objective, Luck.MILD, 1)).isLessThanOrEqualTo(0.03);
  }

  @ParameterizedTest
  @CsvSource({"CPU,1", "CUDA,1"})
  void aProcessThatStaysSlowMakesNoWinner(Device device, double millis) {
    assertThat(challengerWins(device, millis, Objective.MEAN, Luck.WILD, 1))
        .isLessThanOrEqualTo(0.03);
  }

  @ParameterizedTest
  @CsvSource({"CPU,1", "CUDA,1", "CUDA,10", "CPU,100"})
  void aGainOfATenthIsFound(Device device, double millis) {
    assertThat(challengerWins(device, millis, Objective.MEAN, Luck.NONE, 1.1))
        .isGreaterThanOrEqualTo(0.9);
  }

  @ParameterizedTest
  @CsvSource({"CPU,1", "CUDA,1"})
  void aGainOfATenthIsFoundAmongLuckyProcesses(Device device, double millis) {
    assertThat(challengerWins(device, millis, Objective.MEAN, Luck.MILD, 1.1))
        .isGreaterThanOrEqualTo(0.85);
  }

  @Test
  void aLargeGainIsFoundWhateverTheLuck() {
    assertThat(challengerWins(Device.CUDA, 1, Objective.MEAN, Luck.WILD, 2))
        .isGreaterThanOrEqualTo(0.9);
  }

  /** Only three such heats fit the usual time. */
  @Test
  void aLargeGainIsFoundThoughPlansAreSlowToOpen() {
    Luck uneven = new Luck(0.08, 0, 10_000);
    assertThat(challengerWins(Device.CUDA, 1, Objective.MEAN, uneven, 1.8))
        .isGreaterThanOrEqualTo(0.95);
    assertThat(challengerWins(Device.CUDA, 1, Objective.MEAN, uneven, 1)).isLessThanOrEqualTo(0.03);
  }

  /** Few calls are in the tail, so it takes a larger gain. */
  @Test
  void aGainOfAHalfAtP99IsMostlyFound() {
    assertThat(challengerWins(Device.CPU, 3, Objective.P99, Luck.MILD, 1.5))
        .isGreaterThanOrEqualTo(0.8);
  }

  /**
   * Returns the share of runs won by the plan that has the gain, or with none by any challenger.
   */
  private static double challengerWins(
      Device device, double millis, Objective objective, Luck luck, double gain) {
    Rules rules = new Rules(new Goal(objective, null, null, null, null, null), CASES, null);
    long wins =
        IntStream.range(0, RUNS)
            .mapToObj(seed -> winner(seed, device, millis, rules, luck, gain))
            .filter(name -> gain == 1 ? !name.equals("stock") : name.equals("best"))
            .count();
    System.out.printf(
        "%s, %s ms, %s, %s, gain %s: %s of %s runs%n",
        device, millis, objective, luck, gain, wins, RUNS);
    return (double) wins / RUNS;
  }

  private static String winner(
      int seed, Device device, double millis, Rules rules, Luck luck, double gain) {
    SplittableRandom random = new SplittableRandom(seed);
    Bench bench = new Bench();
    bench.device = device;
    double slope = random.nextDouble(-0.02, 0.02);
    double phase = random.nextDouble(2 * Math.PI);
    Wander machine = new Wander(random, 0.1, 0.5);
    Map<CandidateRun, Supplier<Meter>> field = new LinkedHashMap<>();
    for (int i = 0; i < CANDIDATES; i++) {
      boolean best = i == 1 + seed % (CANDIDATES - 1);
      Bench.Simulated plan = i == 0 ? bench.baseline("stock") : bench.add(best ? "best" : "c" + i);
      double own = best ? millis / gain : millis;
      Wander mood = new Wander(random, 0.03, 0.3);
      plan.millis =
          _ -> {
            double t = bench.nanos() / 1e9;
            double drift =
                10 * slope * Math.sin(t / 10) + 0.1 * Math.sin(phase + 2 * Math.PI * t / 5);
            double stall = random.nextDouble() < 0.01 ? 2 : 1;
            return own
                * stall
                * Math.exp(drift + machine.at(t) + mood.at(t) + 0.05 * random.nextGaussian());
          };
      CandidateRun candidateRun = new CandidateRun(plan);
      candidateRun.build(() -> plan.copy(luck.draw(random)), bench);
      candidateRun.verify(VERIFIER);
      field.put(candidateRun, () -> plan.copy(luck.draw(random)));
    }
    Race race = new Race(CASES, rules.pace(device), bench, Progress.NONE);
    PlanCopies copies = new NewProcesses(bench, field, luck.openingMillis);
    return Selection.of(List.copyOf(field.keySet()), race, copies, rules, _ -> Optional.empty())
        .flatMap(Selection::winner)
        .orElseThrow()
        .name();
  }

  private record NewProcesses(
      Bench bench, Map<CandidateRun, Supplier<Meter>> field, double openingMillis)
      implements PlanCopies {
    @Override
    public Map<CandidateRun, Meter> open(Set<CandidateRun> plans) {
      bench.spend(openingMillis);
      return plans.stream().collect(Collectors.toMap(plan -> plan, plan -> field.get(plan).get()));
    }

    @Override
    public Freshness freshness() {
      return Freshness.PROCESS;
    }
  }

  /** Noise that remembers: an Ornstein-Uhlenbeck process. */
  private static final class Wander {
    private final SplittableRandom random;
    private final double deviation;
    private final double memorySeconds;
    private double value;
    private double last = Double.NEGATIVE_INFINITY;

    Wander(SplittableRandom random, double deviation, double memorySeconds) {
      this.random = random;
      this.deviation = deviation;
      this.memorySeconds = memorySeconds;
    }

    double at(double seconds) {
      double kept = Math.exp((last - seconds) / memorySeconds);
      last = seconds;
      value = kept * value + deviation * Math.sqrt(1 - kept * kept) * random.nextGaussian();
      return value;
    }
  }
}
