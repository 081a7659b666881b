package io.lathe.internal.cuda.tune;

import org.jspecify.annotations.Nullable;

/**
 * What came of trying one variant.
 *
 * @param micros its time, if it ran and agreed with the task's reference
 * @param problem otherwise, what was wrong
 */
public record Trial(String variant, @Nullable Double micros, @Nullable String problem) {
  static Trial timed(String variant, double micros) {
    return new Trial(variant, micros, null);
  }

  static Trial failed(String variant, String problem) {
    return new Trial(variant, null, problem);
  }

  double microsOrInfinity() {
    return micros == null ? Double.POSITIVE_INFINITY : micros;
  }
}
