package io.lathe.internal.kernel.tune;

import org.jspecify.annotations.Nullable;

/**
 * What came of trying one variant.
 *
 * @param micros its time, if it ran and agreed with the task's reference
 * @param problem otherwise, what was wrong
 */
public record Trial(String variant, @Nullable Double micros, @Nullable String problem) {
  public static Trial timed(String variant, double micros) {
    return new Trial(variant, micros, null);
  }

  public static Trial failed(String variant, String problem) {
    return new Trial(variant, null, problem);
  }

  public double microsOrInfinity() {
    return micros == null ? Double.POSITIVE_INFINITY : micros;
  }
}
