package io.lathe.internal.report.chart;

import java.util.List;

/**
 * Labelled rows over one axis. The page and the PNG figures draw the same charts.
 *
 * @param caption how to read the chart, or why it has no rows
 * @param guides values at which a dashed line crosses every row
 */
public record RowChart(
    String title, String caption, Axis axis, List<Double> guides, List<Row> rows) {

  /**
   * One row.
   *
   * @param note a word or two after the label
   * @param value what the marks show, in figures
   */
  public record Row(String label, String note, String value, List<Mark> marks) {}

  /** Something drawn in a row, in the axis's values. */
  public sealed interface Mark {}

  /** A filled bar. */
  public record Bar(double from, double to, Tone tone) implements Mark {}

  /** An interval, as a line with two ends. */
  public record Whisker(double from, double to) implements Mark {}

  /** A point. */
  public record Dot(double at, Tone tone) implements Mark {}

  /** A line across the row. */
  public record Pin(double at, boolean dashed) implements Mark {}

  /** Bins of equal width along the whole axis, each from 0 to 1 of the row's height. */
  public record Histogram(List<Double> heights, Tone tone) implements Mark {}
}
