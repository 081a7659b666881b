package io.lathe.internal.report.chart;

import java.util.List;
import java.util.function.DoubleUnaryOperator;

/**
 * Curves over two axes.
 *
 * @param guides values of {@code x} at which a dashed line crosses the chart
 * @param segments how many straight pieces make a curve
 */
public record LineChart(
    String title,
    String caption,
    Axis x,
    Axis y,
    List<Double> guides,
    List<Curve> curves,
    int segments) {
  private static final int SMOOTH = 80;

  /** Draws smooth curves. */
  public LineChart(
      String title, String caption, Axis x, Axis y, List<Double> guides, List<Curve> curves) {
    this(title, caption, x, y, guides, curves, SMOOTH);
  }

  /**
   * One function of {@code x}. It is not drawn where it is NaN.
   *
   * @param dots values of {@code x} at which the curve is marked
   */
  public record Curve(
      String label, String note, Tone tone, DoubleUnaryOperator function, List<Double> dots) {}
}
