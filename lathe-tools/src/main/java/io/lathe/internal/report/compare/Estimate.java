package io.lathe.internal.report.compare;

import com.google.common.math.Stats;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Mixture;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.statistics.distribution.TDistribution;

/**
 * A statistic of one run, or the ratio of two, with its confidence bounds.
 *
 * <p>Calls in a row are alike, since clocks, caches and neighbours change slowly, so their spread
 * says too little of the error. Each run is therefore cut into a few long stretches, and the error
 * is that of the stretches: the method of batch means.
 */
public record Estimate(double value, double lower, double upper) {
  /** Few, so that each outlasts the correlation. */
  private static final int STRETCHES = 5;

  /** With fewer calls, a run's P99 is just one of its two slowest. */
  private static final int CALLS_FOR_P99 = 200;

  /** Returns what the samples lack for an estimate, or nothing. */
  static String lacking(List<Timings.Series> cases, Metric metric) {
    if (cases.stream().anyMatch(each -> each.samples().size() < STRETCHES)) {
      return "needs " + STRETCHES + " calls of each case in each report";
    }
    int calls = cases.stream().mapToInt(each -> each.samples().size()).sum();
    return metric == Metric.P99 && calls < CALLS_FOR_P99
        ? "needs " + CALLS_FOR_P99 + " calls in each report"
        : "";
  }

  /**
   * Estimates a statistic of the weighted mixture of cases.
   *
   * @param risk the chance that the truth lies beyond a given one of the two bounds
   */
  static Estimate of(List<Timings.Series> cases, Metric metric, double risk) {
    Mixture whole = new Mixture(cases);
    List<Mixture> stretches =
        IntStream.range(0, STRETCHES).mapToObj(i -> stretch(cases, i)).toList();
    if (metric == Metric.MEAN) {
      double error = standardError(stretches.stream().mapToDouble(each -> Math.log(each.mean())));
      double margin = Math.exp(student(risk) * error);
      return new Estimate(whole.mean(), whole.mean() / margin, whole.mean() * margin);
    }
    // Woodruff's interval: bound the share of calls below the estimate, and read off the times.
    double level = metric == Metric.P50 ? 0.5 : 0.99;
    double value = whole.quantile(level);
    double ifIndependent =
        Math.sqrt(
            level * (1 - level) * whole.calls().mapToDouble(c -> c.weight() * c.weight()).sum());
    double error = standardError(stretches.stream().mapToDouble(each -> each.shareWithin(value)));
    double margin = student(risk) * Math.max(error, ifIndependent);
    return new Estimate(value, whole.quantile(level - margin), whole.quantile(level + margin));
  }

  /** Divides by an independent estimate. The facing margins add in quadrature, on a log scale. */
  Estimate over(Estimate other) {
    double ratio = value / other.value;
    double below = Math.hypot(Math.log(value / lower), Math.log(other.upper / other.value));
    double above = Math.hypot(Math.log(upper / value), Math.log(other.value / other.lower));
    return new Estimate(ratio, ratio / Math.exp(below), ratio * Math.exp(above));
  }

  /** Returns the upper quantile of Student's t for the stretches. */
  static double student(double risk) {
    return TDistribution.of(STRETCHES - 1).inverseSurvivalProbability(risk);
  }

  private static Mixture stretch(List<Timings.Series> cases, int index) {
    return new Mixture(
        cases.stream()
            .map(
                each -> {
                  int size = each.samples().size();
                  List<Double> part =
                      each.samples()
                          .subList(index * size / STRETCHES, (index + 1) * size / STRETCHES);
                  return new Timings.Series(each.name(), each.share(), part);
                })
            .toList());
  }

  private static double standardError(DoubleStream stretches) {
    return Stats.of(stretches).sampleStandardDeviation() / Math.sqrt(STRETCHES);
  }
}
