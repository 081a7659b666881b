package io.lathe.internal.compress;

import io.lathe.error.BadInputException;
import io.lathe.internal.tuning.Allowance;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalDouble;

/** Limits on a model's {@link Fidelity}, all of which must hold. */
public record ErrorBudget(
    OptionalDouble maxError,
    OptionalDouble minCosine,
    OptionalDouble minAgreement,
    double mismatchShare) {
  public ErrorBudget {
    maxError.ifPresent(limit -> require("the largest error", limit, Double.MAX_VALUE));
    minCosine.ifPresent(limit -> require("the smallest cosine", limit, 1));
    minAgreement.ifPresent(limit -> require("the smallest agreement", limit, 1));
    require("the share that may differ", mismatchShare, Math.nextDown(1.0));
  }

  public static ErrorBudget ofError(double maxError, double mismatchShare) {
    return new ErrorBudget(
        OptionalDouble.of(maxError), OptionalDouble.empty(), OptionalDouble.empty(), mismatchShare);
  }

  /** Fusing and fixing shapes change roundings, so a provider aims a little under its limit. */
  public static ErrorBudget within(Allowance given) {
    return ofError(0.95 * given.maxError(), given.mismatchShare());
  }

  private static void require(String name, double value, double most) {
    if (!(value >= 0 && value <= most)) {
      String range =
          most > 1
              ? "a finite number, 0 or more"
              : most < 1 ? "at least 0 and below 1" : "from 0 to 1";
      throw new BadInputException("%s must be %s, not %s".formatted(name, range, value));
    }
  }

  /** Returns the first limit that is broken, in words. */
  public Optional<String> breach(Fidelity got) {
    if (got.error() >= Fidelity.UNBOUNDED) {
      return Optional.of("an output is not finite, or is not zero where the original's all is");
    }
    if (got.error() > maxError.orElse(Double.MAX_VALUE)) {
      return broken("the relative L2 error", got.error(), "above", maxError.orElseThrow());
    }
    if (minCosine.isPresent() && got.cosine() < minCosine.getAsDouble()) {
      return broken("the cosine", got.cosine(), "below", minCosine.getAsDouble());
    }
    if (got.agreement() < minAgreement.orElse(0)) {
      return broken("the top-1 agreement", got.agreement(), "below", minAgreement.orElseThrow());
    }
    return got.mismatch() > mismatchShare
        ? broken(
            "the share of an exact output that differs", got.mismatch(), "above", mismatchShare)
        : Optional.empty();
  }

  private static Optional<String> broken(String what, double value, String side, double limit) {
    return Optional.of(String.format(Locale.ROOT, "%s is %.5g, %s %.5g", what, value, side, limit));
  }
}
