package io.lathe.internal.report;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.verify.Parity;
import io.lathe.internal.verify.Tolerance;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Placement;
import io.lathe.plan.Profile;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The contents of {@code report.json}. docs/bundles.md describes each field.
 *
 * @param confirmation the fresh run of the best challenger against the baseline, if there was one
 */
public record Report(
    int schema,
    String selected,
    @Nullable String baseline,
    String reason,
    @Nullable Speedup confirmation,
    boolean cacheHit,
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

  public static final int SCHEMA = 1;

  /** Returns a constant as reports and options spell it. */
  public static String label(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  /** How a candidate ended. */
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

  /** One case of the workload, with the type of each input. */
  public record Traffic(String name, double weight, boolean generated, Map<String, String> inputs) {
    public static Traffic of(Case each) {
      Map<String, String> inputs = new LinkedHashMap<>();
      each.sample().forEach((name, tensor) -> inputs.put(name, tensor.toString()));
      return new Traffic(each.name(), each.weight(), each.generated(), inputs);
    }
  }

  /** The settings in force; a null tolerance is the default one. */
  public record Policy(
      double budgetSeconds,
      @Nullable Double relativeL2,
      Tolerance.@Nullable Allclose allclose,
      double mismatchShare) {
    public static Policy of(Duration budget, Tolerance tolerance) {
      return new Policy(
          budget.getSeconds() + budget.getNano() / 1e9,
          tolerance.relativeL2().isPresent() ? tolerance.relativeL2().getAsDouble() : null,
          tolerance.allclose().orElse(null),
          tolerance.mismatchShare());
    }
  }

  /**
   * One candidate. Only a valid one has times.
   *
   * @param speedup the median over paired rounds of the baseline's time over this one's
   */
  public record Row(
      String name,
      Status status,
      @Nullable String reason,
      String device,
      String precision,
      Timings.@Nullable Latency latencyMs,
      @Nullable Double speedup,
      List<Samples> cases,
      List<Check> parity,
      @Nullable Double buildSeconds,
      @Nullable Long deviceBytes,
      Map<String, String> configuration,
      List<Step> placements) {}

  /** One case's timed calls. */
  public record Samples(String name, List<Double> samplesMs) {}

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
