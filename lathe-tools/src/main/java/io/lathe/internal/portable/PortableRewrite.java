package io.lathe.internal.portable;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Rounding;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.TimeLimit;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Rewrites a model into standard ONNX, in FP32 or FP16, and holds the result to the original. */
public record PortableRewrite(Precision precision, Tolerance tolerance, Progress progress) {
  /** The model to write, and the evidence. */
  public record Outcome(
      Model model,
      Rewriter.Result rewrites,
      Optional<HalfPrecision.Summary> fp16,
      Optional<CheckedHalf.Rescue> rescue,
      EquivalenceVerdict verdict) {}

  /** Rewrites without running the model. */
  public Outcome unchecked(Model model) {
    return unchecked(rewrite(model), "--no-check was given");
  }

  /**
   * Rewrites {@code model}, which is {@code original} or that with its defaults frozen. If the case
   * names nothing and the original cannot be run on seeded inputs, an FP32 verdict says so.
   *
   * @throws BadInputException if the original cannot be run on the case that the user named, or an
   *     FP16 result cannot be checked
   * @throws io.lathe.error.NoPlanException if the result disagrees with the original
   */
  public Outcome checked(Model original, Model model, CaseSpec spec) {
    Outcome outcome = checkedIfPossible(original, model, spec);
    String reason = outcome.verdict().reason();
    if (reason != null && precision != Precision.FP32) {
      throw new BadInputException(
          "nothing was written, as the FP16 result cannot be checked: %s. To write it unchecked, use --no-check"
              .formatted(reason));
    }
    return outcome;
  }

  private Outcome checkedIfPossible(Model original, Model model, CaseSpec spec) {
    Case sample;
    try {
      sample = Case.resolve(spec, model, progress::notice);
    } catch (BadInputException e) {
      String reason = excuse(spec, e);
      return unchecked(rewrite(model), reason);
    }
    Rewriter.Result rewrites = rewrite(model);
    progress.step("Running the reference", 0, 1);
    EquivalenceCheck comparison;
    try {
      comparison =
          new EquivalenceCheck(
                  original, List.of(sample), RandomOutputs.randomOutputs(rewrites.model().graph()))
              .withUnlikeInputs(true);
    } catch (BadInputException | UnavailableException e) {
      return unchecked(rewrites, excuse(spec, e));
    }
    if (precision == Precision.FP32) {
      progress.step("Verifying", 0, 1);
      Model result = Model.of(rewrites.model());
      EquivalenceVerdict verdict = comparison.judge(List.of(result), precision, tolerance);
      requireRightBetweenQuantizers(comparison, verdict, UnaryOperator.identity());
      return new Outcome(result, rewrites, Optional.empty(), Optional.empty(), heard(verdict));
    }
    var checked = new CheckedHalf(comparison, tolerance, progress).convert(rewrites.model());
    EquivalenceVerdict verdict = comparison.accept(checked.finding(), EquivalenceCheck.OVERRIDES);
    Set<String> wide = checked.half().summary().fp32Nodes().keySet();
    requireRightBetweenQuantizers(
        comparison,
        verdict,
        cut -> Rounding.enforced(HalfPrecision.convert(cut, Set.of(), wide).model()));
    return new Outcome(
        Model.of(checked.half().model()),
        rewrites,
        Optional.of(checked.half().summary()),
        checked.rescue(),
        heard(verdict));
  }

  private void requireRightBetweenQuantizers(
      EquivalenceCheck comparison, EquivalenceVerdict verdict, UnaryOperator<OnnxModel> narrowing) {
    Function<OnnxModel, Plan> making =
        cut -> Reference.open(Model.of(narrowing.apply(rewrite(Model.of(cut)).model())));
    comparison.accept(
        comparison.examineBetweenQuantizers(verdict, making, precision, tolerance),
        EquivalenceCheck.OVERRIDES);
  }

  /** Whoever names inputs or shapes has asked for a check, and must hear that there can be none. */
  private static String excuse(CaseSpec spec, RuntimeException failure) {
    if (!spec.tensors().isEmpty() || !spec.shapes().isEmpty() || TimeLimit.isStop(failure)) {
      throw failure;
    }
    return String.valueOf(failure.getMessage());
  }

  private Outcome unchecked(Rewriter.Result rewrites, String reason) {
    Optional<HalfPrecision.Result> half =
        precision == Precision.FP32
            ? Optional.empty()
            : Optional.of(HalfPrecision.convert(rewrites.model(), Set.of()));
    return new Outcome(
        Model.of(half.map(HalfPrecision.Result::model).orElse(rewrites.model())),
        rewrites,
        half.map(HalfPrecision.Result::summary),
        Optional.empty(),
        EquivalenceVerdict.unchecked(reason));
  }

  private Rewriter.Result rewrite(Model model) {
    progress.step("Rewriting", 0, 1);
    return new Rewriter(new OrtEvaluator()).rewrite(model.onnx());
  }

  private EquivalenceVerdict heard(EquivalenceVerdict verdict) {
    verdict.warnings().forEach(warning -> progress.notice("warning: " + warning));
    return verdict;
  }
}
