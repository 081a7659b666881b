package io.lathe.internal.portable;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Peaks;
import io.lathe.internal.precision.Rounding;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.verify.Tolerance;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Rewrites a model into standard ONNX, in FP32 or FP16, and holds the result to the original. */
public record PortableRewrite(Precision precision, Tolerance tolerance, Progress progress) {

  /** The model to write, and the evidence. */
  public record Outcome(
      Model model,
      Rewriter.Result rewrites,
      Optional<HalfPrecision.Summary> fp16,
      Verdict verdict) {}

  /** Rewrites without running the model. */
  public Outcome unchecked(Model model) {
    return unchecked(rewrite(model), "--no-check was given");
  }

  /**
   * Rewrites {@code model}, which is {@code original} or that with its defaults frozen. If the case
   * names nothing and the original cannot be run on seeded inputs, the verdict says so.
   *
   * @throws BadInputException if the original cannot be run on the case that the user named
   * @throws io.lathe.error.NoPlanException if the result disagrees with the original
   */
  public Outcome checked(Model original, Model model, CaseSpec spec) {
    Case sample;
    try {
      sample = Case.resolve(spec, model, progress::notice);
    } catch (BadInputException e) {
      String reason = excuse(spec, e);
      return unchecked(rewrite(model), reason);
    }
    Rewriter.Result rewrites = rewrite(model);
    progress.step("Running the reference", 0, 1);
    Comparison comparison;
    try {
      comparison = new Comparison(original, sample, Chance.randomOutputs(rewrites.model().graph()));
    } catch (BadInputException | UnavailableException e) {
      return unchecked(rewrites, excuse(spec, e));
    }
    if (precision == Precision.FP32) {
      Model result = Model.of(rewrites.model());
      return new Outcome(result, rewrites, Optional.empty(), judge(comparison, List.of(result)));
    }
    HalfPrecision.Result half = convert(rewrites, unfit(rewrites.model(), comparison.inputs()));
    Model result = Model.of(half.model());
    Verdict verdict = judge(comparison, List.of(result, Model.of(Rounding.enforced(half.model()))));
    return new Outcome(result, rewrites, Optional.of(half.summary()), verdict);
  }

  /** Whoever names inputs or shapes has asked for a check, and must hear that there can be none. */
  private static String excuse(CaseSpec spec, RuntimeException failure) {
    if (!spec.tensors().isEmpty() || !spec.shapes().isEmpty()) {
      throw failure;
    }
    return String.valueOf(failure.getMessage());
  }

  private Outcome unchecked(Rewriter.Result rewrites, String reason) {
    Optional<HalfPrecision.Result> half =
        precision == Precision.FP32 ? Optional.empty() : Optional.of(convert(rewrites, Set.of()));
    return new Outcome(
        Model.of(half.map(HalfPrecision.Result::model).orElse(rewrites.model())),
        rewrites,
        half.map(HalfPrecision.Result::summary),
        Verdict.unchecked(reason));
  }

  private Rewriter.Result rewrite(Model model) {
    progress.step("Rewriting", 0, 1);
    return new Rewriter(new OrtEvaluator()).rewrite(model.onnx());
  }

  private HalfPrecision.Result convert(Rewriter.Result rewrites, Set<String> unfit) {
    progress.step("Converting to FP16", 0, 1);
    return HalfPrecision.convert(rewrites.model(), unfit);
  }

  private Set<String> unfit(OnnxModel model, List<Map<String, Tensor>> calls) {
    progress.step("Measuring the range of each value", 0, 1);
    Peaks peaks = new Peaks(model);
    Set<String> unfit = new HashSet<>();
    try (Plan plan = Reference.open(Model.of(peaks.model()))) {
      for (Map<String, Tensor> inputs : calls) {
        try (Tensors outputs = plan.run(inputs)) {
          unfit.addAll(peaks.unfit(outputs.asMap()));
        }
      }
    } catch (BadInputException e) {
      // The check that follows still refuses a result that overflows.
      progress.notice("the ranges of values could not be measured: " + e.getMessage());
    }
    return unfit;
  }

  private Verdict judge(Comparison comparison, List<Model> forms) {
    progress.step("Verifying", 0, 1);
    Verdict verdict = comparison.judge(forms, precision, tolerance);
    verdict.warnings().forEach(warning -> progress.notice("warning: " + warning));
    return verdict;
  }
}
