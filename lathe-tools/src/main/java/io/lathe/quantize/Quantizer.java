package io.lathe.quantize;

import io.lathe.error.BadInputException;
import io.lathe.internal.compress.Compressor;
import io.lathe.internal.compress.ErrorBudget;
import io.lathe.internal.compress.Fidelity;
import io.lathe.internal.compress.RangeRule;
import io.lathe.internal.compress.Scheme;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Defaults;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Quantizes a model for the CPU, and keeps its most sensitive layers in FP32 until an accuracy
 * budget holds on calls that calibration has not seen. Immutable.
 */
public final class Quantizer {
  /** What is quantized, and when its scales are chosen. */
  public enum Method {
    /** INT8 weights and activations in QDQ form, on calibrated scales. Best for convolutions. */
    STATIC,
    /** INT8 products, whose activations are scaled in each call. Best for transformers. */
    DYNAMIC,
    /** INT8 weights, with float activations. */
    WEIGHTS_INT8,
    /** INT4 weights in products and INT8 elsewhere, with float activations. */
    WEIGHTS_INT4
  }

  /** How the static method chooses an activation's range. */
  public enum Ranges {
    MIN_MAX,
    PERCENTILE,
    MSE
  }

  private record Evaluator(ToDoubleFunction<Plan> score, double maxDrop) {}

  private final Optional<Method> method;
  private final RangeRule ranges;
  private final boolean fullRange;
  private final ErrorBudget budget;
  private final Optional<Evaluator> evaluator;
  private final boolean freeze;
  private final Progress progress;

  private Quantizer(Builder given) {
    method = given.method;
    ranges =
        switch (given.ranges) {
          case MIN_MAX -> new RangeRule.MinMax();
          case PERCENTILE -> new RangeRule.Percentile(given.percentile);
          case MSE -> new RangeRule.Mse();
        };
    fullRange = given.fullRange;
    evaluator = given.evaluator;
    boolean limited =
        evaluator.isPresent()
            || Stream.of(given.maxError, given.minCosine, given.minAgreement)
                .anyMatch(OptionalDouble::isPresent);
    budget =
        limited
            ? new ErrorBudget(
                given.maxError, given.minCosine, given.minAgreement, given.mismatchShare)
            : ErrorBudget.ofError(Allowance.DEFAULT_MAX_ERROR, given.mismatchShare);
    freeze = given.freeze;
    progress = given.progress;
  }

  public static Builder builder() {
    return new Builder();
  }

  /**
   * Quantizes a model, and holds out every fourth call to judge the result. With no calls, which
   * the static method refuses, the result is judged on seeded inputs.
   *
   * @throws BadInputException if the calls do not fit the model, or it has nothing to quantize
   * @throws io.lathe.error.NoPlanException if no layer can be quantized within the budget
   */
  public Quantized quantize(Model model, List<Map<String, Tensor>> calls) {
    return quantize(model, calls, List.of());
  }

  /** Does the same, but judges by {@code heldOut}, and calibrates on all calls not among them. */
  public Quantized quantize(
      Model model, List<Map<String, Tensor>> calls, List<Map<String, Tensor>> heldOut) {
    Model served = freeze ? Defaults.frozen(model) : model;
    Samples samples = new Samples(calls);
    Samples judging = new Samples(heldOut);
    samples.check(served.signature(), "calibration");
    judging.check(served.signature(), "validation");
    progress.step("Rewriting", 0, 1);
    OnnxModel rewritten = new Rewriter(new OrtEvaluator()).rewrite(served.onnx()).model();
    Method chosen = method.orElseGet(() -> suitedTo(rewritten));
    boolean seeded = calls.isEmpty() && heldOut.isEmpty();
    Samples.Split split =
        heldOut.isEmpty()
            ? samples.split(seeded ? seeded(served) : Samples.NONE)
            : new Samples.Split(samples.without(judging), heldOut);
    Scheme scheme = new Scheme(Scheme.Method.valueOf(chosen.name()), ranges, fullRange);
    Compressor.Outcome outcome =
        new Compressor(scheme, budget, ownCheck(model), progress)
            .compress(model, rewritten, split.calibration(), split.heldOut());
    if (seeded) {
      progress.notice(
          "warning: the budget was checked on made-up inputs, which say little about real ones: give --calibration");
    }
    List<Quantized.Layer> layers = new ArrayList<>();
    outcome
        .layers()
        .forEach(
            (name, op) ->
                layers.add(
                    new Quantized.Layer(
                        name,
                        op,
                        !outcome.wide().contains(name),
                        outcome.sensitivity().get(name))));
    return new Quantized(
        outcome.model(),
        new Quantized.Summary(
            chosen,
            describeBudget(),
            scheme.method().usesSamples() ? split.calibration().size() : 0,
            split.heldOut().size(),
            seeded,
            accuracy(outcome.unrepaired()),
            accuracy(outcome.fidelity()),
            model.onnx().graph().weightBytes(),
            outcome.model().onnx().graph().weightBytes(),
            layers));
  }

  /** A transformer's activations have outliers that change with the input. */
  private static Method suitedTo(OnnxModel model) {
    boolean convolves = model.graph().nodes().stream().anyMatch(node -> node.is("Conv"));
    return convolves && !Transformers.mayHaveDecomposedAttention(model)
        ? Method.STATIC
        : Method.DYNAMIC;
  }

  private Samples seeded(Model model) {
    Case made =
        Case.resolve(new CaseSpec("default", 1, Map.of(), Map.of()), model, progress::notice);
    return new Samples(
        Oracle.answer(model, List.of(made)).getFirst().probes().stream()
            .map(Probe::inputs)
            .toList());
  }

  private Function<Model, Optional<String>> ownCheck(Model original) {
    if (evaluator.isEmpty()) {
      return _ -> Optional.empty();
    }
    double before = score(Reference.open(original));
    if (!Double.isFinite(before)) {
      throw new BadInputException("the evaluator gives the original model a score of " + before);
    }
    return model -> {
      double after = score(Fallback.plan(model));
      return after >= before - evaluator.get().maxDrop()
          ? Optional.empty()
          : Optional.of("the evaluator's score falls from %s to %s".formatted(before, after));
    };
  }

  private double score(Plan plan) {
    try (plan) {
      return evaluator.orElseThrow().score().applyAsDouble(plan);
    }
  }

  private String describeBudget() {
    List<String> limits = new ArrayList<>();
    budget.maxError().ifPresent(x -> limits.add("relative L2 error at most " + Numbers.exact(x)));
    budget.minCosine().ifPresent(x -> limits.add("cosine at least " + Numbers.exact(x)));
    budget
        .minAgreement()
        .ifPresent(x -> limits.add("top-1 agreement at least " + Numbers.exact(x)));
    evaluator.ifPresent(
        own -> limits.add("score lower by at most " + Numbers.exact(own.maxDrop())));
    if (budget.mismatchShare() > 0) {
      limits.add("share of integers differing at most " + Numbers.exact(budget.mismatchShare()));
    }
    return String.join(", ", limits);
  }

  private static Quantized.Accuracy accuracy(Fidelity got) {
    return new Quantized.Accuracy(got.error(), got.cosine(), got.agreement(), got.mismatch());
  }

  /** Collects a quantizer's settings. With no limit set, the budget is an error of 0.1. */
  public static final class Builder {
    private Optional<Method> method = Optional.empty();
    private Ranges ranges = Ranges.MSE;
    private double percentile = 99.999;
    private boolean fullRange;
    private OptionalDouble maxError = OptionalDouble.empty();
    private OptionalDouble minCosine = OptionalDouble.empty();
    private OptionalDouble minAgreement = OptionalDouble.empty();
    private double mismatchShare;
    private Optional<Evaluator> evaluator = Optional.empty();
    private boolean freeze;
    private Progress progress = Progress.NONE;

    private Builder() {}

    /** By default a model with convolutions and no attention is static, and any other dynamic. */
    public Builder method(Method chosen) {
      this.method = Optional.of(chosen);
      return this;
    }

    /** Sets how ranges are chosen; the default is {@link Ranges#MSE}. */
    public Builder ranges(Ranges rule) {
      this.ranges = rule;
      return this;
    }

    /** Chooses ranges by this percentile at each end; {@link Ranges#PERCENTILE} alone is 99.999. */
    public Builder percentile(double percent) {
      this.percentile = percent;
      return ranges(Ranges.PERCENTILE);
    }

    /** Lets weights use all eight bits. The model is then wrong on x86 processors without VNNI. */
    public Builder fullRange(boolean all) {
      this.fullRange = all;
      return this;
    }

    /** Limits the relative L2 error of each float output of each held-out call. */
    public Builder maxError(double limit) {
      this.maxError = OptionalDouble.of(limit);
      return this;
    }

    /** Limits the cosine of each float output of each held-out call with the original's. */
    public Builder minCosine(double limit) {
      this.minCosine = OptionalDouble.of(limit);
      return this;
    }

    /** Sets the share of the first float output's rows whose largest element must stay the same. */
    public Builder minAgreement(double share) {
      this.minAgreement = OptionalDouble.of(share);
      return this;
    }

    /** Lets this share of each integer, boolean or string output differ; by default none may. */
    public Builder mismatchShare(double share) {
      this.mismatchShare = share;
      return this;
    }

    /**
     * Limits how far a score of your own, for which higher is better, may fall below the
     * original's. The function must not close or keep the plan.
     */
    public Builder evaluator(ToDoubleFunction<Plan> score, double maxDrop) {
      if (!(maxDrop >= 0)) {
        throw new BadInputException("the score's largest drop must be 0 or more, not " + maxDrop);
      }
      this.evaluator = Optional.of(new Evaluator(score, maxDrop));
      return this;
    }

    /** Sets whether initializers that are also inputs become constants, and can be quantized. */
    public Builder freezeInitializers(boolean frozen) {
      this.freeze = frozen;
      return this;
    }

    /** Sets who hears of progress, assumptions and warnings. */
    public Builder progress(Progress listener) {
      this.progress = listener;
      return this;
    }

    /**
     * Returns the quantizer.
     *
     * @throws BadInputException if a setting is out of range
     */
    public Quantizer build() {
      return new Quantizer(this);
    }
  }
}
