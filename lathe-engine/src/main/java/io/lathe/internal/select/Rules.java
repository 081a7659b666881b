package io.lathe.internal.select;

import io.lathe.error.BadInputException;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.TimingScore;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Goal;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.policy.Objective;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The objective and the limits, applied to one workload.
 *
 * @param lossyOnlyShown whether lossy plans are checked and timed, but cannot win
 * @param quick whether races are cut short
 */
record Rules(
    Goal goal,
    List<Case> cases,
    @Nullable Long expectedCalls,
    boolean lossyOnlyShown,
    boolean quick) {
  Rules(Goal goal, List<Case> cases, @Nullable Long expectedCalls) {
    this(goal, cases, expectedCalls, false, false);
  }

  Rules {
    if (goal.objective() == Objective.LIFECYCLE && expectedCalls == null) {
      throw new BadInputException(
          "the life-cycle objective needs the number of calls: give the workload's expected_calls, or --expected-calls");
    }
  }

  double minSpeedup() {
    return goal.minSpeedupInForce();
  }

  boolean ranksByTail() {
    return goal.objective() == Objective.P99;
  }

  /** Whether the slowest calls bear on the choice. */
  boolean watchesTail() {
    return ranksByTail() || goal.maxP99() != null;
  }

  Race.Pace pace(Device device) {
    Race.Pace pace = quick ? Race.Pace.QUICK : Race.Pace.of(device);
    return watchesTail() ? pace.forTails() : pace;
  }

  Limits limits() {
    return new Limits(
        in(goal.maxSetup(), 1),
        in(goal.maxFirstCall(), 1e3),
        goal.maxMemoryBytes(),
        in(goal.maxP99(), 1e3));
  }

  private static @Nullable Double in(@Nullable Duration time, double perSecond) {
    return time == null ? null : time.getSeconds() * perSecond + time.getNano() / (1e9 / perSecond);
  }

  /** Returns what the objective makes of a plan's calls. */
  TimingScore score(CandidateRun candidateRun, Timings timings) {
    return switch (goal.objectiveInForce()) {
      case MEAN -> timings.mean();
      case P99 -> timings.quantile(0.99);
      case LIFECYCLE -> lifecycle(candidateRun, timings, Objects.requireNonNull(expectedCalls));
    };
  }

  TimingScore lifecycle(CandidateRun candidateRun, Timings timings, long calls) {
    return timings.total(startupMillis(candidateRun), (double) calls);
  }

  /** Returns the set-up time, plus the first call of each case that has traffic. */
  double startupMillis(CandidateRun candidateRun) {
    SetupCosts costs = candidateRun.costs();
    return 1e3 * costs.setupSeconds()
        + cases.stream()
            .filter(each -> each.weight() > 0)
            .mapToDouble(each -> costs.firstCall(each.name()).millis())
            .sum();
  }

  /** Returns the plan that the objective likes best, of those given. */
  Optional<CandidateRun> best(Stream<CandidateRun> among, Map<CandidateRun, Timings> race) {
    return among.reduce(
        (best, next) -> score(next, race).ratioOver(score(best, race)) > 1 ? next : best);
  }

  TimingScore score(CandidateRun candidateRun, Map<CandidateRun, Timings> race) {
    return score(candidateRun, Objects.requireNonNull(race.get(candidateRun)));
  }

  List<Limits.Breach> breaches(CandidateRun candidateRun, Timings timings) {
    List<Limits.Breach> broken = new ArrayList<>(breaches(candidateRun));
    if (goal.maxP99() != null) {
      check("p99_ms", limits().p99Ms(), timings.latency().p99(), "its P99", "ms", 1)
          .ifPresent(broken::add);
    }
    return broken;
  }

  /** Returns the limits that a plan breaks however fast its calls are. */
  List<Limits.Breach> breaches(CandidateRun candidateRun) {
    SetupCosts costs = candidateRun.costs();
    List<Limits.Breach> broken = new ArrayList<>();
    Precision precision = candidateRun.provider().precision();
    if (lossyOnlyShown && precision.isLossy()) {
      double error =
          candidateRun.checks().stream()
              .mapToDouble(each -> each.result().relativeL2())
              .max()
              .orElse(0);
      String why =
          "it is lossy, so it is only shown; --allow " + Report.label(precision) + " lets it win";
      broken.add(new Limits.Breach("lossy_error", 0, error, why));
    }
    check("setup_seconds", limits().setupSeconds(), costs.setupSeconds(), "its set-up", "s", 1)
        .ifPresent(broken::add);
    cases.forEach(each -> firstCallBreach(costs, each).ifPresent(broken::add));
    Memory memory = costs.memory();
    boolean onHost = candidateRun.provider().device() == Device.CPU;
    Long bytes = onHost ? memory.hostIncrementalBytes() : memory.devicePeakBytes();
    Long most = goal.maxMemoryBytes();
    check(
            "memory_bytes",
            most == null ? null : most.doubleValue(),
            bytes == null ? null : bytes.doubleValue(),
            onHost ? "its host memory" : "its GPU memory",
            "MiB",
            0x1p20)
        .ifPresent(broken::add);
    return broken;
  }

  Optional<Limits.Breach> firstCallBreach(SetupCosts costs, Case each) {
    String what = "its first call" + (cases.size() > 1 ? " of case '" + each.name() + "'" : "");
    double millis = costs.firstCall(each.name()).millis();
    return check("first_call_ms", limits().firstCallMs(), millis, what, "ms", 1);
  }

  private static Optional<Limits.Breach> check(
      String limit,
      @Nullable Double allowed,
      @Nullable Double measured,
      String what,
      String unit,
      double scale) {
    if (allowed == null || (measured != null && measured <= allowed)) {
      return Optional.empty();
    }
    String bar = "the limit of " + figure(allowed / scale, RoundingMode.DOWN) + " " + unit;
    String message =
        measured == null
            ? "%s cannot be measured, so it cannot be held to %s".formatted(what, bar)
            : "%s, %s %s, is over %s"
                .formatted(what, figure(measured / scale, RoundingMode.UP), unit, bar);
    return Optional.of(new Limits.Breach(limit, allowed, measured, message));
  }

  /** The two sides of a breach are rounded apart, so that they never read as equal. */
  private static String figure(double value, RoundingMode rounding) {
    return BigDecimal.valueOf(value)
        .round(new MathContext(4, rounding))
        .stripTrailingZeros()
        .toPlainString();
  }
}
