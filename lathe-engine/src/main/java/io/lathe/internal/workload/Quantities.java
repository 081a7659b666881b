package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.policy.Objective;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Counts, times, sizes and ratios as people type them, in an option or in a workload file. */
public final class Quantities {
  private static final Pattern AMOUNT =
      Pattern.compile("((?:\\d+(?:_\\d+)*(?:\\.\\d*)?|\\.\\d+)(?:e[-+]?\\d{1,3})?)\\h*(\\D*)");

  private static final Map<String, Double> NANOS =
      Map.of(
          "us", 1e3, "\u00b5s", 1e3, "\u03bcs", 1e3, "ms", 1e6, "s", 1e9, "sec", 1e9, "m", 60e9,
          "min", 60e9, "h", 3600e9);

  private static final Map<String, Double> BYTES =
      Map.of(
          "b", 1.0, "kb", 1e3, "mb", 1e6, "gb", 1e9, "tb", 1e12, "kib", 0x1p10, "mib", 0x1p20,
          "gib", 0x1p30, "tib", 0x1p40);

  private Quantities() {}

  /** Reads {@code 500ms}, {@code 30 s} or {@code 1.5m}. A bare number could be any of them. */
  public static Duration time(String text) {
    double nanos =
        amount(text, NANOS)
            .orElseThrow(() -> refusal(text, "a time with its unit, such as 5ms, 30s, 5m or 1h"));
    // Half the range, so that a deadline on the nanosecond clock cannot overflow.
    return Duration.ofNanos(Math.min(Math.round(nanos), Long.MAX_VALUE / 2));
  }

  /** Reads {@code 512MB} or {@code 1.5 GiB}, and Kubernetes' {@code 512M} or {@code 2Gi}. */
  public static long bytes(String text) {
    return Math.round(
        amount(text.strip().replaceFirst("(?i)(?<=[kmgti])$", "b"), BYTES)
            .orElseThrow(() -> refusal(text, "a size with its unit, such as 500MB or 2GiB")));
  }

  /** Reads {@code 1.05} or {@code 1.05x}, or the gain as in {@code 5%}. */
  public static double speedup(String text) {
    Optional<Double> percent = amount(text, Map.of("%", 1.0));
    if (percent.filter(gain -> gain >= 100).isPresent()) {
      throw new BadInputException(text + " is ambiguous as a speed-up: write a ratio such as 1.05");
    }
    return percent
        .map(gain -> (100 + gain) / 100)
        .or(() -> amount(text, Map.of("", 1.0, "x", 1.0, "\u00d7", 1.0)))
        .orElseThrow(() -> refusal(text, "a speed-up such as 1.05 or 5%"));
  }

  /** Reads {@code 0.6} or {@code 60%}. */
  static double share(String text) {
    return amount(text, Map.of("", 1.0, "%", 0.01))
        .filter(share -> share > 0 && share <= 1)
        .orElseThrow(() -> refusal(text, "a share above 0 and up to 1, such as 0.6 or 60%"));
  }

  public static Objective objective(String text) {
    for (Objective each : Objective.values()) {
      if (each.name().equalsIgnoreCase(text.replaceAll("[-_\\h]", ""))) {
        return each;
      }
    }
    throw refusal(text, "an objective: choose mean, p99 or lifecycle");
  }

  /**
   * Reads a whole number from 1 up.
   *
   * @param label what a refusal calls it
   */
  public static long count(String label, String typed) {
    String text = typed.strip();
    if (text.matches("[1-9]\\d{0,2}\\.000")) {
      throw new BadInputException(text + " is ambiguous: write it without the point");
    }
    // A count has no fraction, so a comma before three digits can only group them.
    String digits =
        text.matches("[1-9]\\d{0,2}([,'\\h]\\d{3})+") ? text.replaceAll("\\D", "") : text;
    BigDecimal number = number(label, typed, digits);
    if (number.doubleValue() < 1
        || number.doubleValue() > 1e18
        || number.stripTrailingZeros().scale() > 0) {
      throw new BadInputException(label + " must be a whole number from 1 to 1e18, not " + text);
    }
    return number.longValueExact();
  }

  /** Reads {@code digits}, which is the numeric part of {@code typed}. */
  static BigDecimal number(String label, String typed, String digits) {
    try {
      return new BigDecimal(digits.replaceAll("(?<=\\d)_(?=\\d)", ""));
    } catch (NumberFormatException _) {
      throw new BadInputException(
          "%s must be a number such as 80, 0.8, 10_000 or 1e4, not '%s'".formatted(label, typed));
    }
  }

  private static Optional<Double> amount(String text, Map<String, Double> units) {
    Matcher matcher = AMOUNT.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!matcher.matches()) {
      return Optional.empty();
    }
    double number = Double.parseDouble(matcher.group(1).replace("_", ""));
    return Optional.ofNullable(units.get(matcher.group(2))).map(unit -> number * unit);
  }

  private static BadInputException refusal(String text, String expected) {
    return new BadInputException("'" + text + "' is not " + expected);
  }
}
