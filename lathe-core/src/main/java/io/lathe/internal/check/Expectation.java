package io.lathe.internal.check;

import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/**
 * What one output of a seeded call should be, and how far from that a right plan may come.
 *
 * @param limit on the relative L2 error of floats, or else on the share that differs
 * @param usual that limit before anything widened it
 * @param peak an error that any one float may have, even if the limit would not allow it
 */
record Expectation(String name, OutputSketch sketch, double limit, double usual, double peak) {
  /** The share of near ties that may fall the other way, where there is reason to expect any. */
  private static final double TIES = 0.05;

  /** The least room beyond the distance that was measured, which is one draw of many. */
  private static final double MARGIN = 1.25;

  /** Of fewer integers than this, none is excused as a tie: that would leave nothing to check. */
  private static final int FEW = 4;

  Expectation {
    Objects.requireNonNull(sketch, "'sketch' is missing");
  }

  /** Holds an output to the rule for plans of a precision. */
  static Expectation of(String name, Tensor output, Precision precision, Tolerance tolerance) {
    OutputSketch sketch = OutputSketch.of(output);
    if (!sketch.floats()) {
      double share = tolerance.mismatchShare();
      Expectation exact = new Expectation(name, sketch, share, share, 0);
      boolean rounds = precision != Precision.FP32 || share > 0;
      return rounds ? exact.withTies() : exact;
    }
    double rms = Summary.of(sketch.tensor()).rms();
    double limit =
        tolerance
            .l2Limit(Parity.precisionOf(output.dataType(), precision))
            .orElseGet(
                () -> {
                  // A sketch keeps only distances, so this is the one that allclose permits.
                  Tolerance.Allclose each = tolerance.allclose().orElseThrow();
                  return each.rtol() + (rms == 0 ? 0 : each.atol() / rms);
                });
    double peak = tolerance.allclose().map(Tolerance.Allclose::atol).orElse(0.0);
    limit = Math.min(limit, Float.MAX_VALUE);
    return new Expectation(name, sketch, limit, limit, peak);
  }

  private Expectation withTies() {
    long size = sketch.tensor().shape().size();
    return size < FEW ? this : atLeast(Math.max(TIES, 1.0 / (double) size));
  }

  Expectation atLeast(double other) {
    return new Expectation(name, sketch, Math.max(limit, other), usual, peak);
  }

  Expectation strict() {
    return new Expectation(name, sketch, usual, usual, 0);
  }

  /**
   * Makes room for another right answer, and up to a cap for those twice as far off.
   *
   * @return nothing if it lies so near the cap, or beyond, that right plans would fail
   */
  Optional<Expectation> allowing(@Nullable OutputSketch other) {
    if (other == null || mismatch(other).isPresent()) {
      return Optional.empty();
    }
    Parity.Output distance = compare(other);
    double most = Math.max(limit, QuantizedTolerance.CAP);
    if (MARGIN * error(distance) > most) {
      return Optional.empty();
    }
    Expectation wider =
        new Expectation(
            name,
            sketch,
            Math.clamp(QuantizedTolerance.FACTOR * error(distance), limit, most),
            usual,
            sketch.floats()
                ? Math.max(peak, QuantizedTolerance.FACTOR * distance.maxAbsError())
                : 0);
    return Optional.of(sketch.floats() || other.rest() == sketch.rest() ? wider : wider.withTies());
  }

  /** Compares what a plan gave for a call, or null if it left this output out. */
  CheckVerdict.Output judge(String call, @Nullable Tensor output) {
    OutputSketch actual = output == null ? null : OutputSketch.of(output);
    Optional<String> mismatch = actual == null ? Optional.of("is missing") : mismatch(actual);
    if (actual == null || mismatch.isPresent()) {
      return new CheckVerdict.Output(call, name, null, limit, mismatch.orElseThrow());
    }
    Parity.Output result = compare(actual);
    String failure = result.failure();
    if (failure != null && !sketch.whole()) {
      failure += sketch.floats() ? " (in sums of its elements)" : " (in a sample of its elements)";
    } else if (failure == null
        && !sketch.floats()
        && limit == 0
        && actual.rest() != sketch.rest()) {
      failure = "differs in some elements";
    }
    return new CheckVerdict.Output(call, name, error(result), limit, failure);
  }

  private Optional<String> mismatch(OutputSketch other) {
    if (!other.type().equals(sketch.type())) {
      return Optional.of("is " + other.type() + ", not " + sketch.type());
    }
    return sketch.floats() && other.rest() != sketch.rest()
        ? Optional.of(
            "is NaN or infinite in %s elements, not %s".formatted(other.rest(), sketch.rest()))
        : Optional.empty();
  }

  private Parity.Output compare(OutputSketch other) {
    Tensor expected = sketch.tensor();
    Tolerance tolerance;
    if (sketch.floats()) {
      OptionalDouble l2 = OptionalDouble.of(limit);
      Tolerance.Allclose bound =
          new Tolerance(l2, Optional.empty(), 0)
              .elementBound(Precision.FP32, Summary.of(expected).rms());
      Tolerance.Allclose each = new Tolerance.Allclose(bound.rtol(), Math.max(bound.atol(), peak));
      tolerance = new Tolerance(l2, Optional.of(each), 0);
    } else {
      tolerance = new Tolerance(OptionalDouble.empty(), Optional.empty(), limit);
    }
    return Parity.compare(name, expected, other.tensor(), Precision.FP32, tolerance);
  }

  private double error(Parity.Output result) {
    return sketch.floats() || result.outliers() == 0
        ? result.relativeL2()
        : (double) result.outliers() / (double) sketch.tensor().shape().size();
  }
}
