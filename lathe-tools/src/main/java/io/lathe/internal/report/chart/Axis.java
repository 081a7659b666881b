package io.lathe.internal.report.chart;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;

/** A scale from values to positions between 0 and 1, with round numbers marked on it. */
public record Axis(String title, double min, double max, boolean log, List<Tick> ticks) {
  /** As many labels as fit side by side on a phone. */
  private static final int MAX_TICKS = 6;

  /** An axis stays within these, so that its arithmetic cannot overflow. */
  private static final double SMALLEST = 1e-30;

  private static final double LARGEST = 1e30;

  /** A labelled value. */
  public record Tick(double value, String label) {}

  /** Returns an axis from 0 to a little beyond the largest value. */
  public static Axis linear(String title, String unit, DoubleStream values) {
    double largest = values.filter(value -> value > SMALLEST && value < LARGEST).max().orElse(1);
    double max = largest * 1.04;
    return new Axis(title, 0, max, false, label(evenlySpaced(0, max, 0), unit));
  }

  /** Returns an axis from 0 that marks whole numbers only. */
  public static Axis counts(String title, DoubleStream values) {
    double max = Math.max(values.max().orElse(1), 1) * 1.04;
    return new Axis(title, 0, max, false, label(evenlySpaced(0, max, 1), ""));
  }

  /** Returns a logarithmic axis around those of the values that it can show. */
  public static Axis log(String title, String unit, DoubleStream values) {
    DoubleSummaryStatistics range =
        values.filter(value -> value > SMALLEST && value < LARGEST).summaryStatistics();
    double low = range.getCount() == 0 ? 1 : range.getMin();
    double high = range.getCount() == 0 ? 1 : range.getMax();
    double margin = Math.max(Math.pow(high / low, 0.05), 1.02);
    double min = low / margin;
    double max = high * margin;
    List<Double> ticks = max / min < 8 ? evenlySpaced(min, max, 0) : decades(min, max);
    return new Axis(title, min, max, true, label(ticks, unit));
  }

  /** Returns where a value lies; one beyond either end lies at that end. */
  public double position(double value) {
    double position = log ? Math.log(value / min) / Math.log(max / min) : value / max;
    return Double.isNaN(position) ? 0 : Math.clamp(position, 0, 1);
  }

  /** Returns the value at a position. */
  public double value(double position) {
    return log ? min * Math.pow(max / min, position) : position * max;
  }

  private static List<Double> evenlySpaced(double min, double max, double smallestStep) {
    double least = Math.max((max - min) / (MAX_TICKS - 0.5), smallestStep);
    double decade = Math.pow(10, Math.floor(Math.log10(least)));
    double step =
        DoubleStream.of(1, 2, 5)
            .map(m -> m * decade)
            .filter(s -> s >= least)
            .min()
            .orElse(10 * decade);
    List<Double> ticks = new ArrayList<>();
    for (double i = Math.ceil(min / step); i * step <= max; i++) {
      ticks.add(i * step);
    }
    return ticks;
  }

  private static List<Double> decades(double min, double max) {
    for (double[] multiples : new double[][] {{1, 2, 5}, {1, 3}}) {
      List<Double> ticks = decades(min, max, 1, multiples);
      if (ticks.size() <= MAX_TICKS) {
        return ticks;
      }
    }
    return decades(min, max, (int) Math.ceil(Math.log10(max / min) / MAX_TICKS), 1);
  }

  private static List<Double> decades(double min, double max, int stride, double... multiples) {
    List<Double> ticks = new ArrayList<>();
    int first = Math.floorDiv((int) Math.floor(Math.log10(min)), stride) * stride;
    for (int power = first; Math.pow(10, power) <= max; power += stride) {
      for (double multiple : multiples) {
        double value = multiple * Math.pow(10, power);
        if (value >= min && value <= max) {
          ticks.add(value);
        }
      }
    }
    return ticks;
  }

  private static List<Tick> label(List<Double> values, String unit) {
    boolean tiny = values.stream().anyMatch(value -> value > 0 && value < 0.9e-3);
    return values.stream()
        .map(
            value -> new Tick(value, (tiny && value > 0 ? scientific(value) : plain(value)) + unit))
        .toList();
  }

  private static String plain(double value) {
    if (value >= 1e12) {
      return scientific(value);
    }
    int thousands = value < 1e4 ? 0 : (int) Math.log10(value) / 3;
    return rounded(value).movePointLeft(3 * thousands).stripTrailingZeros().toPlainString()
        + List.of("", "k", "M", "G").get(thousands);
  }

  private static String scientific(double value) {
    return String.format(Locale.ROOT, "%.3e", value)
        .replaceFirst("\\.?0*e\\+?", "e")
        .replaceFirst("e(-?)0", "e$1");
  }

  private static BigDecimal rounded(double value) {
    return new BigDecimal(value, new MathContext(6));
  }
}
