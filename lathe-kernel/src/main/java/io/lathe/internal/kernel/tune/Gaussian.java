package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;

/**
 * A Gaussian process with mean zero. Observing one more point adds a row to a Cholesky factor, and
 * each point's own row is brought up to date only when it is asked about, so no work is done twice.
 */
final class Gaussian<T> {
  private final ToDoubleBiFunction<T, T> covariance;
  private final double noise;
  private final List<Point> observed = new ArrayList<>();
  private double[] weights = {};

  Gaussian(ToDoubleBiFunction<T, T> covariance, double noise) {
    this.covariance = covariance;
    this.noise = noise;
  }

  /** A place at which the process can be observed or predicted. */
  final class Point {
    final T at;
    private double[] row = new double[16];
    private int length;
    private double variance;
    private double pivot;

    Point(T at) {
      this.at = at;
      this.variance = covariance.applyAsDouble(at, at);
    }

    boolean isObserved() {
      return pivot > 0;
    }

    /** Narrows the variance of all points at once; their means wait for {@link #fit}. */
    void observe() {
      catchUp();
      pivot = Math.sqrt(Math.max(variance, 0) + noise * noise);
      observed.add(this);
    }

    /** Holds for a point that is not observed. */
    double deviation() {
      catchUp();
      return Math.sqrt(Math.max(variance, 1e-12));
    }

    /** Holds for a point that was not observed at the last fit. */
    double mean() {
      if (!isObserved()) {
        catchUp();
      }
      return dot(row, weights, Math.min(length, weights.length));
    }

    private void catchUp() {
      if (row.length < observed.size()) {
        row = Arrays.copyOf(row, observed.size() + 16);
      }
      for (; length < observed.size(); length++) {
        Point other = observed.get(length);
        double part =
            (covariance.applyAsDouble(at, other.at) - dot(row, other.row, length)) / other.pivot;
        row[length] = part;
        variance -= part * part;
      }
    }
  }

  /**
   * Takes the observed points' values, where NaN stands for the value that was expected.
   *
   * @return each one's surprise, in deviations, in the order of observation
   */
  double[] fit(ToDoubleFunction<T> values) {
    weights = new double[observed.size()];
    for (int i = 0; i < weights.length; i++) {
      Point point = observed.get(i);
      double value = values.applyAsDouble(point.at);
      weights[i] = Double.isNaN(value) ? 0 : (value - dot(point.row, weights, i)) / point.pivot;
    }
    return weights.clone();
  }

  private static double dot(double[] a, double[] b, int length) {
    double sum = 0;
    for (int i = 0; i < length; i++) {
      sum += a[i] * b[i];
    }
    return sum;
  }

  /** Returns how far below {@code target} a normal variable is expected to be, counting 0 above. */
  static double expectedGain(double target, double mean, double deviation) {
    double z = (target - mean) / deviation;
    double density = Math.exp(-z * z / 2) / Math.sqrt(2 * Math.PI);
    // This is within 4% of the exact tail out to four deviations, and needs no error function.
    double beyond = density / (1 + Math.abs(z) * (1.18 + 0.8 * Math.abs(z)));
    return deviation * (Math.max(z, 0) + beyond);
  }
}
