package io.lathe.internal.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.lathe.internal.bundle.TypeText;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.measure.Interval;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Speedups;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.pack.PaddedRows;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.RangedCalls;
import io.lathe.internal.workload.SizeDistribution;
import io.lathe.plan.Placement;
import io.lathe.plan.Profile;
import io.lathe.policy.Objective;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The contents of {@code report.json}.
 *
 * @param selected the winner's name, or null if no plan met the checks and limits
 * @param baseline the name of what speed-ups are relative to, or null if no baseline passed parity.
 *     It is a rejected candidate if every baseline broke a limit
 * @param reason the verdict, in a sentence or two
 * @param confirmation the deciding duel of {@code confirmationRun}: the last that was won, or else
 *     the first; null if there was no such run
 * @param confirmationRun null if no challenger came near enough to earn one
 * @param cacheHit whether the plan came from the plan cache. All else but {@code revalidation} then
 *     describes the run that stored it
 * @param revalidation the check of a cached plan; null unless {@code cacheHit}
 * @param warnings what weakens the evidence
 * @param notes assumptions and fallbacks
 * @param model the file's name, or else the graph's
 * @param totalSeconds the time to decide, without reading the model or saving
 */
public record Report(
    int schema,
    @Nullable String selected,
    @Nullable String baseline,
    String reason,
    @Nullable Speedup confirmation,
    @Nullable ConfirmationRun confirmationRun,
    boolean cacheHit,
    @Nullable Revalidation revalidation,
    List<String> warnings,
    List<String> notes,
    String model,
    @Nullable String workloadName,
    @Nullable Long expectedCalls,
    List<Traffic> workload,
    Policy policy,
    double totalSeconds,
    List<Row> candidates,
    Profile profile,
    Rewrites rewrites,
    Map<String, String> environment) {

  public static final int SCHEMA = 2;

  /** Returns this report as that of a cached plan which has passed a new check. */
  public Report asCacheHit(Revalidation check) {
    return new Report(
        schema,
        selected,
        baseline,
        reason,
        confirmation,
        confirmationRun,
        true,
        check,
        warnings,
        notes,
        model,
        workloadName,
        expectedCalls,
        workload,
        policy,
        totalSeconds,
        candidates,
        profile,
        rewrites,
        environment);
  }

  /** Returns a constant as reports and options spell it. */
  public static String label(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** How a candidate ended. A rejected one failed parity or broke a limit. */
  public enum Status {
    VALID("is valid"),
    REJECTED("was rejected"),
    FAILED("failed"),
    UNAVAILABLE("is unavailable");

    private final String phrase;

    Status(String phrase) {
      this.phrase = phrase;
    }

    /** Returns the words that follow a candidate's name in a sentence. */
    public String phrase() {
      return phrase;
    }

    @JsonValue
    @Override
    public String toString() {
      return label(this);
    }
  }

  /**
   * One case of the workload, with the type of each input.
   *
   * @param sampleOutputs whether the user's outputs were the reference, and not ONNX Runtime's
   * @param ranges each input's sizes, where {@code inputs} are those of a typical call; null if the
   *     case has one set of shapes
   * @param distribution how the calls are spread over the ranges; null if there are none
   */
  public record Traffic(
      String name,
      double weight,
      boolean generated,
      Map<String, String> inputs,
      boolean sampleOutputs,
      @Nullable Map<String, String> ranges,
      @Nullable List<Bin> distribution) {
    public static Traffic of(Case each) {
      Optional<RangedCalls> ranged = each.ranged();
      return new Traffic(
          each.name(),
          each.weight(),
          each.generated(),
          texts(each.sample()),
          !each.expected().isEmpty(),
          ranged.map(calls -> texts(calls.ranges())).orElse(null),
          ranged
              .map(calls -> calls.distribution().bins().stream().map(Bin::of).toList())
              .orElse(null));
    }

    /** Returns the sizes in the inputs' types. */
    public Map<String, Shape> shapes() {
      Map<String, Shape> shapes = new LinkedHashMap<>();
      inputs.forEach(
          (name, type) ->
              TypeText.parse(type)
                  .flatMap(TensorType::shape)
                  .ifPresent(shape -> shapes.put(name, shape)));
      return shapes;
    }

    /** Returns each input's type with its ranges, as in {@code int64[1..32,8..512]}. */
    public Map<String, String> rangedInputs() {
      Map<String, String> types = new LinkedHashMap<>(inputs);
      if (ranges != null) {
        ranges.forEach(
            (input, range) ->
                types.computeIfPresent(input, (_, type) -> type.replaceFirst("\\[.*", "") + range));
      }
      return types;
    }
  }

  /**
   * A part of a case's ranges, in which every size is as likely as any other.
   *
   * @param fill the share of a mask's positions that hold tokens, if the workload gives it
   */
  public record Bin(double weight, Map<String, String> ranges, @Nullable Double fill) {
    static Bin of(SizeDistribution.Bin bin) {
      return new Bin(bin.weight(), texts(bin.ranges()), bin.fill());
    }
  }

  private static Map<String, String> texts(Map<String, ?> values) {
    Map<String, String> texts = new LinkedHashMap<>();
    values.forEach((name, value) -> texts.put(name, value.toString()));
    return texts;
  }

  /**
   * The settings in force; a null tolerance is the default one.
   *
   * @param objective {@code mean}, {@code p99} or {@code lifecycle}
   * @param minSpeedup what a challenger's lower bound must reach in the confirmation run
   * @param limits never null, though each limit may be
   * @param leeway null unless the model is quantized, and sensitive enough for wider limits
   * @param padding the rows that every plan gives as zeros; null unless padding is ignored
   */
  public record Policy(
      double budgetSeconds,
      @Nullable Double relativeL2,
      Tolerance.@Nullable Allclose allclose,
      double mismatchShare,
      String objective,
      double minSpeedup,
      Limits limits,
      List<String> allow,
      @Nullable Double maxError,
      @Nullable QuantizedTolerance leeway,
      @Nullable PaddedRows padding) {

    public static Policy of(
        Duration budget,
        Tolerance tolerance,
        Objective objective,
        double minSpeedup,
        Limits limits,
        @Nullable PaddedRows padding) {
      return new Policy(
          budget.getSeconds() + budget.getNano() / 1e9,
          tolerance.relativeL2().isPresent() ? tolerance.relativeL2().getAsDouble() : null,
          tolerance.allclose().orElse(null),
          tolerance.mismatchShare(),
          label(objective),
          minSpeedup,
          limits,
          tolerance.lossy().stream().map(Report::label).toList(),
          tolerance.maxError().isPresent() ? tolerance.maxError().getAsDouble() : null,
          tolerance.leeway().equals(QuantizedTolerance.NONE) ? null : tolerance.leeway(),
          padding);
    }
  }

  /**
   * One candidate, over the whole workload. It has times if it passed parity, even if it then broke
   * a limit; otherwise every figure that needs times is null. Times are those of the first race,
   * except for the routing plan, which is timed in the confirmation run.
   *
   * <p>After n calls a plan has cost {@code startupSeconds + n * latencyMs.mean / 1000} seconds.
   *
   * @param reason why it is not valid: the failure, the parity error or the limits broken
   * @param latencyMs the distribution of the weighted mixture of cases
   * @param meanBoundsMs the confidence bounds of that mean
   * @param callsPerSecond the throughput of serial calls: 1000 over the mean
   * @param rounds how many rounds it was timed in
   * @param stoppedEarly whether it left the race before the end, as a clear loser
   * @param speedup against the baseline by the policy's objective; null without a baseline
   * @param speedups the same by each statistic, with bounds
   * @param cases in the workload's order; empty if the plan was never called
   * @param parity every compared call of every case
   * @param buildSeconds the set-up time: building and tuning; null if that was never begun
   * @param firstCallMs the slowest of the cases' first calls
   * @param startupSeconds the set-up time plus the first call of each case that has traffic
   * @param projectedSeconds the cost after the expected calls; null if the workload gives none
   * @param breakEvenCalls the calls from which on it has cost no more than the baseline, 0 if from
   *     the start; null if its mean is no lower, and for the baseline itself
   * @param deviceBytes the GPU memory that it holds, as in {@code memory}
   * @param memory after the first call of every case
   * @param limitsBroken empty for a valid plan
   * @param routes empty except for the routing plan, whose set-up time and memory are the sums of
   *     its members'
   * @param configuration the provider's settings and versions
   * @param placements where each node runs
   */
  public record Row(
      String name,
      Status status,
      @Nullable String reason,
      String device,
      String precision,
      Timings.@Nullable Latency latencyMs,
      @Nullable Interval meanBoundsMs,
      @Nullable Double callsPerSecond,
      @Nullable Integer rounds,
      boolean stoppedEarly,
      @Nullable Double speedup,
      @Nullable Speedups speedups,
      List<Samples> cases,
      List<Check> parity,
      @Nullable Double buildSeconds,
      @Nullable Double firstCallMs,
      @Nullable Double startupSeconds,
      @Nullable Double projectedSeconds,
      @Nullable Long breakEvenCalls,
      @Nullable Long deviceBytes,
      @Nullable Memory memory,
      List<Limits.Breach> limitsBroken,
      List<Route> routes,
      Map<String, String> configuration,
      List<Step> placements) {}

  /**
   * One candidate on one case. Each figure means what it does in {@link Row}, for this case alone.
   * The errors of its outputs are in the row's {@code parity}.
   *
   * @param samplesMs each timed call, in order; empty if the candidate has no times
   * @param callsPerRound how many of the samples in a row make one round
   * @param firstCallMs the first call of this case after the build
   * @param projectedSeconds the first call and this case's share of the expected calls, without
   *     set-up
   * @param breakEvenCalls how many calls of this case alone repay the set-up and its first call
   * @param memory the peaks after this case's first call, and as increments what that call added
   * @param limitsBroken the first-call limit, if this case broke it
   * @param failure why the candidate failed, or failed parity, on this case
   */
  public record Samples(
      String name,
      List<Double> samplesMs,
      @Nullable Integer callsPerRound,
      @Nullable Double firstCallMs,
      Timings.@Nullable Latency latencyMs,
      @Nullable Interval meanBoundsMs,
      @Nullable Double callsPerSecond,
      @Nullable Speedups speedups,
      @Nullable Double projectedSeconds,
      @Nullable Long breakEvenCalls,
      @Nullable Memory memory,
      List<Limits.Breach> limitsBroken,
      @Nullable String failure) {}

  /**
   * A member of the routing plan.
   *
   * @param candidate the name of the member's own row
   * @param cases the names of the cases that it serves
   * @param fallback whether it also serves calls that match no case; true of exactly one member
   */
  public record Route(String candidate, List<String> cases, boolean fallback) {}

  /** One call that was compared with the reference. */
  public record Check(
      @JsonProperty("case") String caseName,
      int input,
      boolean afterTiming,
      @Nullable String failure,
      List<Parity.Output> outputs) {
    public static Check of(Verifier.Check check) {
      Parity.Result result = check.result();
      return new Check(
          check.caseName(),
          check.input(),
          check.afterTiming(),
          result.failure().orElse(null),
          result.outputs());
    }
  }

  /** Nodes that run as one step. */
  public record Step(List<String> nodes, String device, String implementation) {
    public static Step of(Placement placement) {
      return new Step(placement.nodes(), label(placement.device()), placement.implementation());
    }
  }

  /** What the portable rewrites did. */
  public record Rewrites(
      int nodesBefore,
      int nodesAfter,
      Map<String, Integer> hits,
      List<Rewriter.Declined> declined) {
    public static Rewrites of(OnnxModel original, Rewriter.Result result) {
      return new Rewrites(
          original.graph().nodes().size(),
          result.model().graph().nodes().size(),
          result.hits(),
          result.declined());
    }
  }
}
