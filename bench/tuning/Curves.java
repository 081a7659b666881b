import java.util.List;
import java.util.function.DoubleUnaryOperator;

/**
 * Draws how far from the best time a search is, against the part of the space that it has tried.
 */
final class Curves {
  static final double MAX_PART = 0.2;

  private static final double MIN_PART = 0.002;
  private static final double MAX_EXCESS = 25;
  private static final int POINTS = 120;
  private static final int WIDTH = 370;
  private static final int HEIGHT = 250;
  private static final int LEFT = 66;
  private static final int TOP = 34;
  private static final int PITCH = WIDTH + 60;
  private static final List<String> STROKES =
      List.of(
          "stroke=\"#0b62c4\"",
          "stroke=\"#d1560a\" stroke-dasharray=\"7 3\"",
          "stroke=\"#555\"",
          "stroke=\"#1b8a5a\" stroke-dasharray=\"2 3\"");

  /** A function from a part of the space to the percentage over the best time. */
  record Curve(String label, DoubleUnaryOperator excess) {}

  /** The last panel has all the curves that the others have, in the same order. */
  record Panel(String title, List<Curve> curves) {}

  private final StringBuilder out = new StringBuilder();

  private Curves() {}

  static String svg(List<Panel> panels) {
    Curves chart = new Curves();
    chart.add(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\">",
        LEFT + panels.size() * PITCH - 34, TOP + HEIGHT + 80);
    chart.add("<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>");
    chart.add(
        "<text transform=\"translate(18 %d) rotate(-90)\" text-anchor=\"middle\">slower than the best, on average</text>",
        TOP + HEIGHT / 2);
    for (int i = 0; i < panels.size(); i++) {
      chart.add("<g transform=\"translate(%d %d)\">", LEFT + i * PITCH, TOP);
      chart.axes(panels.get(i).title);
      chart.curves(panels.get(i).curves);
      chart.add("</g>");
    }
    chart.legend(panels.getLast().curves);
    chart.add("</svg>");
    return chart.out.toString();
  }

  private void axes(String title) {
    add("<text y=\"-14\" font-weight=\"bold\">%s</text>", title);
    for (int excess = 0; excess <= MAX_EXCESS; excess += 5) {
      add("<path d=\"M0 %.1fh%d\" stroke=\"#e2e2e2\"/>", y(excess), WIDTH);
      add("<text x=\"-6\" y=\"%.1f\" text-anchor=\"end\">%d%%</text>", y(excess) + 4, excess);
    }
    for (String percent : List.of("0.2", "0.5", "1", "2", "5", "10", "20")) {
      double x = x(Double.parseDouble(percent) / 100);
      add("<path d=\"M%.1f 0v%d\" stroke=\"#e2e2e2\"/>", x, HEIGHT);
      add("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s%%</text>", x, HEIGHT + 18, percent);
    }
    add(
        "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">choices tried</text>",
        WIDTH / 2, HEIGHT + 38);
    add("<path d=\"M0 %.1fh%d\" stroke=\"#000\" stroke-width=\"0.7\"/>", y(3), WIDTH);
    add("<text x=\"3\" y=\"%.1f\">within 3%%</text>", y(3) + 15);
  }

  private void curves(List<Curve> curves) {
    // An inner picture cuts off what lies above the axis.
    add("<svg width=\"%d\" height=\"%d\">", WIDTH, HEIGHT + 2);
    for (int i = 0; i < curves.size(); i++) {
      StringBuilder points = new StringBuilder();
      for (int step = 0; step <= POINTS; step++) {
        double part = MIN_PART * Math.pow(MAX_PART / MIN_PART, (double) step / POINTS);
        points.append(
            "%.1f,%.1f "
                .formatted(
                    x(part),
                    y(Math.min(curves.get(i).excess.applyAsDouble(part), 10 * MAX_EXCESS))));
      }
      add("<polyline points=\"%s\" fill=\"none\" stroke-width=\"2\" %s/>", points, STROKES.get(i));
    }
    add("</svg>");
  }

  private void legend(List<Curve> curves) {
    for (int i = 0; i < curves.size(); i++) {
      int x = LEFT + 170 * i;
      add("<path d=\"M%d %dh28\" stroke-width=\"2\" %s/>", x, TOP + HEIGHT + 62, STROKES.get(i));
      add("<text x=\"%d\" y=\"%d\">%s</text>", x + 34, TOP + HEIGHT + 66, curves.get(i).label);
    }
  }

  private static double x(double part) {
    return WIDTH * Math.log(part / MIN_PART) / Math.log(MAX_PART / MIN_PART);
  }

  private static double y(double excess) {
    return HEIGHT * (1 - excess / MAX_EXCESS);
  }

  private void add(String format, Object... values) {
    out.append(format.formatted(values)).append('\n');
  }
}
