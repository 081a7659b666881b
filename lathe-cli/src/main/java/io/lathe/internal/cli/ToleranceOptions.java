package io.lathe.internal.cli;

import io.lathe.internal.parity.Tolerance;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that change the parity rule. */
final class ToleranceOptions {
  private static final double NUMPY_RTOL = 1e-5;
  private static final double NUMPY_ATOL = 1e-8;

  @Option(
      names = "--rel-l2",
      paramLabel = "LIMIT",
      description = "The relative L2 error allowed (default: 1e-4 in FP32, 1e-2 in FP16 and TF32).")
  @Nullable Double relativeL2;

  @Option(
      names = "--rtol",
      paramLabel = "X",
      description = "Check floats by NumPy's allclose instead (1e-5 if only --atol is given).")
  @Nullable Double rtol;

  @Option(
      names = "--atol",
      paramLabel = "X",
      description = "The absolute part of allclose (1e-8 if only --rtol is given).")
  @Nullable Double atol;

  @Option(
      names = "--mismatch-share",
      paramLabel = "SHARE",
      description = "The share of an integer or boolean output that may differ (default: 0).")
  double mismatchShare;

  Tolerance tolerance() {
    return new Tolerance(
        relativeL2 == null ? OptionalDouble.empty() : OptionalDouble.of(relativeL2),
        rtol == null && atol == null
            ? Optional.empty()
            : Optional.of(
                new Tolerance.Allclose(
                    Objects.requireNonNullElse(rtol, NUMPY_RTOL),
                    Objects.requireNonNullElse(atol, NUMPY_ATOL))),
        mismatchShare);
  }
}
