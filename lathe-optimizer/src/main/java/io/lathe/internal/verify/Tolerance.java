package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.plan.Precision;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * How far an output may be from the reference.
 *
 * @param relativeL2 the user's limit, in place of the default for the plan's precision
 * @param allclose the user's element-wise bound, in place of the default rule
 * @param mismatchShare the share of an integer or boolean output that may differ
 */
public record Tolerance(
    OptionalDouble relativeL2, Optional<Allclose> allclose, double mismatchShare) {

  public static final Tolerance DEFAULT =
      new Tolerance(OptionalDouble.empty(), Optional.empty(), 0);

  /**
   * Each element may be off by this many times the L2 limit, relative to its own size plus the
   * output's RMS. In FP16 that is 33 standard deviations of a rounding error whose relative L2 is
   * 3e-3, which leaves room for long tails, and it is a tenth of a typical element.
   */
  static final double ELEMENT_FACTOR = 10;

  public Tolerance {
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
    if (relativeL2.isPresent() || allclose.isPresent()) {
      return relativeL2;
    }
    return OptionalDouble.of(precision == Precision.FP32 ? 1e-4 : 1e-2);
  }

  Allclose elementBound(Precision precision, double rms) {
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
