package io.lathe.internal.report.chart;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Draws charts for the templates of pages and figures. Only shapes are drawn here, in percent of
 * their box, and text is left to the template: so a chart fits any width at one size of type, and
 * no name passes through here as markup.
 */
public final class Svg {
  /** How many line styles the style sheet has for curves of no special tone. */
  private static final int STYLES = 6;

  private Svg() {}

  /** A label, and its place along an axis in percent. */
  public record Label(String text, String at) {}

  /** A row, whose {@code shapes} are markup. */
  public record Row(String label, String note, String value, String shapes) {}

  /** A {@link RowChart}. */
  public record Rows(
      String title, String caption, String axis, List<Label> ticks, List<Row> rows) {}

  /** A curve's entry in the legend. */
  public record Key(String label, String note, String style) {}

  /** A {@link LineChart}, whose {@code shapes} are markup. */
  public record Lines(
      String title,
      String caption,
      String across,
      List<Label> acrossTicks,
      String up,
      List<Label> upTicks,
      String shapes,
      List<Key> keys) {}

  public static Rows of(RowChart chart) {
    Axis axis = chart.axis();
    List<Row> rows = new ArrayList<>();
    for (RowChart.Row row : chart.rows()) {
      StringBuilder shapes = new StringBuilder(grid(axis));
      row.marks().forEach(mark -> shapes.append(shape(mark, axis)));
      chart.guides().forEach(at -> shapes.append(upright("guide", axis.position(at), 0)));
      rows.add(new Row(row.label(), row.note(), row.value(), shapes.toString()));
    }
    return new Rows(chart.title(), chart.caption(), axis.title(), labels(axis), rows);
  }

  public static Lines of(LineChart chart) {
    Axis x = chart.x();
    Axis y = chart.y();
    StringBuilder shapes = new StringBuilder(grid(x));
    for (Axis.Tick tick : y.ticks()) {
      double level = 1 - y.position(tick.value());
      shapes.append(line("grid", 0, level, 1, level));
    }
    chart.guides().forEach(at -> shapes.append(upright("guide", x.position(at), 0)));
    List<Key> keys = new ArrayList<>();
    int plain = 0;
    for (LineChart.Curve curve : chart.curves()) {
      String style =
          curve.tone() == Tone.PLAIN
              ? "style" + plain % STYLES + (plain++ / STYLES % 2 == 1 ? " broken" : "")
              : name(curve.tone());
      keys.add(new Key(curve.label(), curve.note(), style));
      StringBuilder path = new StringBuilder();
      for (int i = 0; i <= chart.segments(); i++) {
        double at = (double) i / chart.segments();
        double value = curve.function().applyAsDouble(x.value(at));
        if (!Double.isNaN(value)) {
          path.append(path.isEmpty() ? 'M' : 'L').append(percent(at)).append(' ');
          path.append(percent(1 - y.position(value)));
        }
      }
      shapes.append(stretched("curve " + style, path));
      for (double dot : curve.dots()) {
        shapes.append(
            dot(style, x.position(dot), 1 - y.position(curve.function().applyAsDouble(dot))));
      }
    }
    return new Lines(
        chart.title(),
        chart.caption(),
        x.title(),
        labels(x),
        y.title(),
        labels(y),
        shapes.toString(),
        keys);
  }

  private static String shape(RowChart.Mark mark, Axis axis) {
    return switch (mark) {
      case RowChart.Bar(double from, double to, Tone tone) ->
          "<rect class=\"%s\" x=\"%s%%\" y=\"22%%\" width=\"%s%%\" height=\"56%%\"/>"
              .formatted(
                  name(tone),
                  percent(axis.position(from)),
                  percent(Math.max(axis.position(to) - axis.position(from), 0)));
      case RowChart.Whisker(double from, double to) ->
          line("ink", axis.position(from), 0.5, axis.position(to), 0.5)
              + upright("ink", axis.position(from), 0.33)
              + upright("ink", axis.position(to), 0.33);
      case RowChart.Dot(double at, Tone tone) -> dot(name(tone), axis.position(at), 0.5);
      case RowChart.Pin(double at, boolean dashed) ->
          upright(dashed ? "ink dashed" : "ink", axis.position(at), 0.08);
      case RowChart.Histogram(List<Double> heights, Tone tone) -> {
        StringBuilder path = new StringBuilder();
        for (int i = 0; i < heights.size(); i++) {
          if (heights.get(i) > 0) {
            path.append(
                "M%s 92V%sH%sV92"
                    .formatted(
                        percent((double) i / heights.size()),
                        percent(0.92 - 0.8 * heights.get(i)),
                        percent((i + 1.0) / heights.size())));
          }
        }
        yield stretched("area " + name(tone), path);
      }
    };
  }

  private static String grid(Axis axis) {
    StringBuilder path = new StringBuilder();
    axis.ticks()
        .forEach(tick -> path.append("M" + percent(axis.position(tick.value())) + " 0V100"));
    return stretched("grid", path);
  }

  private static List<Label> labels(Axis axis) {
    return axis.ticks().stream()
        .map(tick -> new Label(tick.label(), percent(axis.position(tick.value()))))
        .toList();
  }

  /** A path takes no percentages, so it gets a box of 100 by 100 that is stretched to fit. */
  private static String stretched(String style, CharSequence path) {
    return "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><path class=\"%s\" d=\"%s\"/></svg>"
        .formatted(style, path);
  }

  private static String dot(String style, double x, double y) {
    return "<circle class=\"%s\" cx=\"%s%%\" cy=\"%s%%\" r=\"5\"/>"
        .formatted(style, percent(x), percent(y));
  }

  private static String upright(String style, double x, double inset) {
    return line(style, x, inset, x, 1 - inset);
  }

  private static String line(String style, double x1, double y1, double x2, double y2) {
    return "<line class=\"%s\" x1=\"%s%%\" y1=\"%s%%\" x2=\"%s%%\" y2=\"%s%%\"/>"
        .formatted(style, percent(x1), percent(y1), percent(x2), percent(y2));
  }

  private static String name(Tone tone) {
    return tone.name().toLowerCase(Locale.ROOT);
  }

  private static String percent(double share) {
    return Double.toString(Math.round(share * 10_000) / 100.0).replaceFirst("\\.0$", "");
  }
}
