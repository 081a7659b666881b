package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.Peaks;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Holds plans to {@link UnlikeInputs}, wherever an input can tell a wrong plan from a right one.
 */
public final class UnlikeCheck {
  /** A lossy plan is fitted to the sample, so elsewhere only an error of this share is a fault. */
  private static final double GROSS = 0.3;

  private static final double HALF_MIN_NORMAL = 0x1p-14;
  private static final double HALF_MAX = 65504;

  /**
   * What a plan claims to do.
   *
   * @param fullRange whether it is right for values outside FP16's range
   * @param anyShape whether it takes new shapes, and within seconds
   */
  public record Claim(Precision precision, boolean fullRange, boolean anyShape) {}

  /** An input on which a plan is wrong. */
  public record Fault(Kind kind, Probe probe, Parity.Result result) {}

  /**
   * What became of each input that was tried, until the first fault.
   *
   * @param powerless those on which the plan missed its limit, but a right one might
   * @param refused those that the plan says it does not support
   */
  public record Outcome(
      List<Kind> passed, List<Kind> powerless, List<Kind> refused, Optional<Fault> fault) {}

  private record Key(Kind kind, boolean half) {}

  private final Model model;
  private final UnlikeInputs inputs;
  private final UnaryOperator<Map<String, Tensor>> comparable;
  private final Map<Key, Conditioning> conditioning = new HashMap<>();
  private final Map<Kind, Boolean> outOfRange = new EnumMap<>(Kind.class);

  /** Compares only what {@code comparable} leaves of a call's outputs. */
  public UnlikeCheck(
      Model model, UnlikeInputs inputs, UnaryOperator<Map<String, Tensor>> comparable) {
    this.model = model;
    this.inputs = inputs;
    this.comparable = comparable;
  }

  public UnlikeInputs inputs() {
    return inputs;
  }

  /**
   * Runs a plan on each input that its claim covers.
   *
   * @throws LatheException if the plan fails on one
   */
  public Outcome run(Plan plan, Claim claim, Tolerance tolerance) {
    List<Kind> passed = new ArrayList<>();
    List<Kind> powerless = new ArrayList<>();
    List<Kind> refused = new ArrayList<>();
    for (Map.Entry<Kind, Probe> each : inputs.probes().entrySet()) {
      Kind kind = each.getKey();
      Probe probe =
          new Probe(each.getValue().inputs(), comparable.apply(each.getValue().outputs()));
      if (!covers(claim, kind, probe)) {
        continue;
      }
      Parity.Result result;
      try (Tensors outputs = plan.run(Case.copy(probe.inputs()))) {
        result = compare(kind, probe, comparable.apply(outputs.asMap()), claim, tolerance);
      } catch (UnsupportedModelException _) {
        refused.add(kind);
        continue;
      } catch (RuntimeException e) {
        String why =
            "on an input with %s, which the model accepts, %s"
                .formatted(inputs.describe(kind), e instanceof LatheException ? e.getMessage() : e);
        throw e instanceof BadInputException
            ? new BadInputException(why, e)
            : new LatheException(why, e);
      }
      if (result.passed()) {
        passed.add(kind);
      } else if (isPowerless(kind, probe, claim, result)) {
        powerless.add(kind);
      } else {
        return new Outcome(passed, powerless, refused, Optional.of(new Fault(kind, probe, result)));
      }
    }
    return new Outcome(passed, powerless, refused, Optional.empty());
  }

  private boolean covers(Claim claim, Kind kind, Probe probe) {
    Map<String, Tensor> sample = inputs.source().probes().getFirst().inputs();
    boolean sameShapes =
        probe.inputs().entrySet().stream()
            .allMatch(
                input ->
                    input
                        .getValue()
                        .shape()
                        .equals(Objects.requireNonNull(sample.get(input.getKey())).shape()));
    return (sameShapes || claim.anyShape())
        && (!kind.leavesHalfRange() || claim.fullRange())
        // A lossy plan clips what lies outside the ranges that it was calibrated on, by design.
        && (!claim.precision().isLossy() || !kind.changesData());
  }

  private Parity.Result compare(
      Kind kind, Probe probe, Map<String, Tensor> outputs, Claim claim, Tolerance tolerance) {
    Parity.Result result = Parity.compare(probe.outputs(), outputs, claim.precision(), tolerance);
    if (!claim.precision().isLossy() || result.outputs().size() < probe.outputs().size()) {
      return result;
    }
    // A lone pixel or token has activations of its own range, so there only NaN is a fault.
    double limit =
        kind == Kind.SIZE_ONE
            ? Float.MAX_VALUE
            : Math.max(GROSS, 3 * tolerance.l2Limit(claim.precision()).orElse(0));
    List<Parity.Output> judged =
        result.outputs().stream().map(output -> grossly(output, probe, limit)).toList();
    return new Parity.Result(
        judged,
        judged.stream()
            .filter(output -> output.failure() != null)
            .map(output -> "output '" + output.name() + "' " + output.failure())
            .findFirst());
  }

  /** The error of a lossy plan has the size of the sample's outputs, however small these are. */
  private Parity.Output grossly(Parity.Output output, Probe probe, double limit) {
    Tensor want = Objects.requireNonNull(probe.outputs().get(output.name()));
    Tensor usual = inputs.source().probes().getFirst().outputs().getOrDefault(output.name(), want);
    double error = output.relativeL2();
    if (Summary.appliesTo(want) && output.maxAbsError() < Double.MAX_VALUE) {
      double rms = Summary.of(want).rms();
      error = rms == 0 ? 0 : error * rms / Math.max(rms, Summary.of(usual).rms());
    }
    String failure =
        error <= limit
            ? null
            : error == Double.MAX_VALUE
                ? output.failure()
                : String.format(
                    Locale.ROOT,
                    "has a relative L2 error of %.2e, above the limit of %.2e for such inputs",
                    error,
                    limit);
    return new Parity.Output(
        output.name(), output.relativeL2(), output.maxAbsError(), output.outliers(), failure);
  }

  private boolean isPowerless(Kind kind, Probe probe, Claim claim, Parity.Result miss) {
    // Outside its domain, a right plan may turn an infinity into a NaN.
    if (!Oracle.isFinite(probe) && miss.relativeL2() == Double.MAX_VALUE) {
      return true;
    }
    boolean half = claim.precision() != Precision.FP32;
    return conditioning
            .computeIfAbsent(
                new Key(kind, half),
                _ -> new Conditioning(model.onnx(), probe, half ? Precision.FP16 : Precision.FP32))
            .explains(miss)
        || (!claim.fullRange()
            && kind.changesData()
            && outOfRange.computeIfAbsent(kind, _ -> leavesHalfRange(probe)));
  }

  /** Whether a value of the model leaves FP16's range that stays within it on the sample. */
  private boolean leavesHalfRange(Probe probe) {
    Peaks peaks = new Peaks(model.onnx());
    try (Plan plan = Reference.open(Model.of(peaks.model()));
        Tensors usual = plan.run(inputs.base().inputs());
        Tensors now = plan.run(probe.inputs())) {
      return peaks.model().graph().outputs().stream()
          .skip(model.onnx().graph().outputs().size())
          .anyMatch(peak -> fitsHalf(usual.get(peak)) && !fitsHalf(now.get(peak)));
    } catch (BadInputException _) {
      return false;
    }
  }

  private static boolean fitsHalf(Tensor peak) {
    double size = peak.getDouble(0);
    return size <= 0 || (size >= HALF_MIN_NORMAL && size <= HALF_MAX);
  }

  /** Says where a plan is wrong, and how. */
  public String describe(Fault fault) {
    return "on an input with %s, %s"
        .formatted(inputs.describe(fault.kind()), fault.result().failure().orElseThrow());
  }

  /** Returns a list for a sentence. */
  public String describe(List<Kind> kinds) {
    return String.join("; ", kinds.stream().map(inputs::describe).toList());
  }
}
