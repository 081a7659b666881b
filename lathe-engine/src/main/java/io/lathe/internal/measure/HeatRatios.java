package io.lathe.internal.measure;

import java.util.List;
import org.apache.commons.statistics.distribution.TDistribution;

/**
 * A speed-up as each heat measured it. Every heat has processes of its own, so these are
 * independent, and their spread holds the luck of a process as well as the noise of the calls.
 */
public record HeatRatios(List<Double> ratios) {
  public static final int FEWEST = 3;
  public static final int MOST = 16;

  /**
   * One-sided. The bounds are looked at after every heat, and all those looks together risk 2.5%.
   */
  private static final double RISK = 0.004;

  /** In standard errors. Less gives up on true gains, and more spends heats on equal plans. */
  private static final double DOUBT = 1.5;

  /** Returns the geometric mean. */
  public double estimate() {
    return Math.exp(ratios.stream().mapToDouble(Math::log).average().orElseThrow());
  }

  /** Returns bounds that hold at 95% whichever heat was the last. */
  public Interval bounds() {
    double margin = errors(student(ratios.size()), ratios.size());
    return new Interval(estimate() / margin, estimate() * margin);
  }

  /** Returns the factor by which the estimate may well be off. */
  public double doubt() {
    return errors(DOUBT, ratios.size());
  }

  /** Returns the estimate with the benefit of the doubt. */
  public double atBest() {
    return estimate() * doubt();
  }

  /** Returns the lower bound after the most heats, should they bear out {@link #atBest}. */
  public double lowerBoundAtBest() {
    return atBest() / errors(student(MOST), MOST);
  }

  private static double student(int heats) {
    return TDistribution.of(heats - 1).inverseSurvivalProbability(RISK);
  }

  /** Returns as a factor so many standard errors of the mean of so many heats like these. */
  private double errors(double count, int heats) {
    double mean = Math.log(estimate());
    double squares = ratios.stream().mapToDouble(each -> Math.pow(Math.log(each) - mean, 2)).sum();
    return Math.exp(count * Math.sqrt(squares / (ratios.size() - 1) / heats));
  }
}
