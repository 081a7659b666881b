package io.lathe.internal.parity;

import io.lathe.error.BadInputException;
import io.lathe.internal.tuning.Allowance;
import io.lathe.plan.Precision;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * How far an output may be from the reference.
 *
 * @param relativeL2 the user's limit, in place of the default for the plan's precision
 * @param allclose the user's element-wise bound, in place of the default rule
 * @param mismatchShare the share of an integer or boolean output that may differ
 * @param lossy the lossy precisions that may compete
 * @param maxError the whole rule for their floats, if the user gives them one of their own
 * @param leeway what a quantized model is allowed where the user has set no limit
 */
public record Tolerance(
    OptionalDouble relativeL2,
    Optional<Allclose> allclose,
    double mismatchShare,
    List<Precision> lossy,
    OptionalDouble maxError,
    QuantizedTolerance leeway) {

  public static final Tolerance DEFAULT =
      new Tolerance(OptionalDouble.empty(), Optional.empty(), 0);

  /**
   * Each element may be off by this many times the L2 limit, relative to its own size plus the
   * output's RMS. In FP16 that is 33 standard deviations of a rounding error whose relative L2 is
   * 3e-3, which leaves room for long tails, and it is a tenth of a typical element.
   */
  public static final double ELEMENT_FACTOR = 10;

  public Tolerance(OptionalDouble relativeL2, Optional<Allclose> allclose, double mismatchShare) {
    this(relativeL2, allclose, mismatchShare, List.of(), OptionalDouble.empty());
  }

  public Tolerance(
      OptionalDouble relativeL2,
      Optional<Allclose> allclose,
      double mismatchShare,
      List<Precision> lossy,
      OptionalDouble maxError) {
    this(relativeL2, allclose, mismatchShare, lossy, maxError, QuantizedTolerance.NONE);
  }

  public Tolerance {
    lossy = lossy.stream().filter(Precision::isLossy).distinct().sorted().toList();
    maxError.ifPresent(limit -> requireFinite("the largest error of a lossy plan", limit));
    relativeL2.ifPresent(limit -> requireFinite("the relative L2 limit", limit));
    if (!(mismatchShare >= 0 && mismatchShare < 1)) {
      throw new BadInputException(
          "the share that may differ must be at least 0 and below 1, not " + mismatchShare);
    }
  }

  /** NumPy's rule: {@code |actual - reference| <= atol + rtol * |reference|}. */
  public record Allclose(double rtol, double atol) {
    public Allclose {
      requireFinite("rtol", rtol);
      requireFinite("atol", atol);
    }
  }

  /** Returns the limit on the relative L2 error; allclose alone sets none. */
  public OptionalDouble l2Limit(Precision precision) {
    if (precision.isLossy() && maxError.isPresent()) {
      return maxError;
    }
    if (isUsers()) {
      return relativeL2;
    }
    if (precision.isLossy()) {
      return OptionalDouble.of(Allowance.DEFAULT_MAX_ERROR);
    }
    return OptionalDouble.of(usualLimit(precision));
  }

  public static double usualLimit(Precision precision) {
    return precision == Precision.FP32 ? 1e-4 : 1e-2;
  }

  /** Whether the user has set the rule for floats, which nothing then widens. */
  public boolean isUsers() {
    return relativeL2.isPresent() || allclose.isPresent();
  }

  public Tolerance with(QuantizedTolerance measured) {
    return new Tolerance(relativeL2, allclose, mismatchShare, lossy, maxError, measured);
  }

  /** Returns this with another limit for lossy plans. */
  public Tolerance withMaxError(double limit) {
    return new Tolerance(
        relativeL2, allclose, mismatchShare, lossy, OptionalDouble.of(limit), leeway);
  }

  /** Returns what widens one output's limits, if anything does. */
  Optional<QuantizedTolerance.Move> move(String output, Precision precision) {
    return isUsers() ? Optional.empty() : leeway.of(output, precision);
  }

  /** Whether plans of a precision may compete. */
  public boolean allows(Precision precision) {
    return !precision.isLossy() || lossy.contains(precision);
  }

  public Allclose elementBound(Precision precision, double rms) {
    // Clipping gives a few elements a large error by design, so only the norm is bounded.
    if (precision.isLossy() && (maxError.isPresent() || allclose.isEmpty())) {
      return new Allclose(0, Double.MAX_VALUE);
    }
    return allclose.orElseGet(
        () -> {
          double rtol = ELEMENT_FACTOR * l2Limit(precision).orElseThrow();
          return new Allclose(rtol, Math.min(rtol * rms, Double.MAX_VALUE));
        });
  }

  private static void requireFinite(String name, double value) {
    if (!(value >= 0 && Double.isFinite(value))) {
      throw new BadInputException(name + " must be a finite number, 0 or more, not " + value);
    }
  }
}
