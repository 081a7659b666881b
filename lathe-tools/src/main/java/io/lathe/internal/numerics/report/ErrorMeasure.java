package io.lathe.internal.numerics.report;

import io.lathe.internal.text.Numbers;
import io.lathe.numerics.Deviation;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** One of the three figures of an error. */
public enum ErrorMeasure {
  SQNR("SQNR in dB", "sqnr_db", "%.1f", Deviation::sqnr),
  MSE("MSE", "mse", "%.1e", Deviation::mse),
  MAX_DELTA("max delta", "max_delta", "%.1e", Deviation::maxDelta);

  final String title;
  final String key;
  private final String format;

  @SuppressWarnings("ImmutableEnumChecker") // A method reference has no state.
  private final ToDoubleFunction<Deviation> figure;

  ErrorMeasure(String title, String key, String format, ToDoubleFunction<Deviation> figure) {
    this.title = title;
    this.key = key;
    this.format = format;
    this.figure = figure;
  }

  double of(Deviation error) {
    return figure.applyAsDouble(error);
  }

  String text(Deviation error) {
    double value = of(error);
    if (error.noise() == 0) {
      return this == SQNR ? "exact" : "0";
    }
    return Double.isInfinite(value) ? (value < 0 ? "-inf" : "inf") : Numbers.number(format, value);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
