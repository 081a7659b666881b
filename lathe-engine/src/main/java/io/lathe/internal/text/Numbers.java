package io.lathe.internal.text;

import io.lathe.internal.measure.Interval;
import io.lathe.internal.measure.Speedup;
import java.math.BigDecimal;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Figures as people read them, the same in every locale. What was not measured is a dash. */
public final class Numbers {
  public static final String NONE = "-";

  private Numbers() {}

  public static String number(String format, @Nullable Number value) {
    return value == null ? NONE : String.format(Locale.ROOT, format, value);
  }

  public static String millis(@Nullable Double millis) {
    if (millis == null) {
      return NONE;
    }
    return number(
        millis < 0.1 ? "%.4f" : millis < 10 ? "%.3f" : millis < 1000 ? "%.2f" : "%.0f", millis);
  }

  public static String seconds(@Nullable Double seconds) {
    return number(seconds != null && seconds >= 100 ? "%,.0f" : "%.2f", seconds);
  }

  public static String rate(@Nullable Double perSecond) {
    return number(perSecond != null && perSecond < 100 ? "%.2f" : "%,.0f", perSecond);
  }

  public static String count(@Nullable Number count) {
    return number("%,d", count);
  }

  /** Returns a count with its noun, which is one whose plural ends in s. */
  public static String count(long count, String noun) {
    return count(count) + " " + noun + (count == 1 ? "" : "s");
  }

  public static String mebibytes(@Nullable Long bytes) {
    return bytes == null ? NONE : number("%,.1f", bytes / (double) (1 << 20));
  }

  /** Returns a size in decimal units, as download limits are given. */
  public static String fileSize(long bytes) {
    return bytes < 1_000_000 ? number("%.1f kB", bytes / 1e3) : number("%.1f MB", bytes / 1e6);
  }

  public static String percent(double share) {
    return number("%.1f%%", 100 * share);
  }

  /** Returns a setting with the digits that it was given. */
  public static String exact(double value) {
    return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
  }

  /** Reports hold the largest double where JSON cannot hold infinity. */
  public static String error(@Nullable Double value) {
    if (value != null && (value == 0 || value == Double.MAX_VALUE)) {
      return value == 0 ? "0" : "inf";
    }
    return number("%.1e", value);
  }

  public static String ratio(@Nullable Double ratio) {
    return ratio == null ? NONE : Speedup.format(ratio);
  }

  public static String bounds(@Nullable Interval millis) {
    return millis == null ? NONE : millis(millis.lower()) + "-" + millis(millis.upper());
  }

  public static String bounds(@Nullable Speedup speedup) {
    return speedup == null ? NONE : ratios(speedup.lowerBound(), speedup.upperBound());
  }

  /** Rounds outwards, so that an interval never looks narrower than it is. */
  public static String ratios(double lower, double upper) {
    return down(lower)
        + "-"
        + (upper > 1e6 ? "inf" : number("%.2f", Math.ceil(upper * 100 - 1e-9) / 100));
  }

  private static String down(double ratio) {
    return Speedup.format(ratio).replace("x", "");
  }
}
