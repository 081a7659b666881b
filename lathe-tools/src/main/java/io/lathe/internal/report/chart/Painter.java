package io.lathe.internal.report.chart;

import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.font.FontRenderContext;
import java.awt.geom.Ellipse2D;
import java.awt.geom.Line2D;
import java.awt.geom.Rectangle2D;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import javax.imageio.IIOImage;
import javax.imageio.ImageIO;
import javax.imageio.ImageTypeSpecifier;
import javax.imageio.ImageWriter;
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.metadata.IIOMetadataNode;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/** Draws a chart with Java 2D. Lengths are in hundredths of an inch. */
final class Painter {
  private static final int PIXELS_PER_UNIT = 3;
  private static final int WIDTH = 700;
  private static final int MARGIN = 14;
  private static final int LINE = 15;
  private static final int ROW = 28;
  private static final int WIDEST_COLUMN = 210;
  private static final Color INK = new Color(0x1c2128);
  private static final Color QUIET = new Color(0x57606a);
  private static final Color GRID = new Color(0xdde1e6);
  private static final FontRenderContext MEASURE = new FontRenderContext(null, true, true);

  private final Font plain = new Font(Font.SANS_SERIF, Font.PLAIN, 12);
  private final Font small = plain.deriveFont(10.5f);
  private final Font bold = plain.deriveFont(Font.BOLD, 14f);
  private final RowChart chart;
  private final double left;
  private final double right;
  private final List<String> caption;
  private final BufferedImage image;
  private final Graphics2D pen;

  private Painter(RowChart chart) {
    this.chart = chart;
    left = MARGIN + column(RowChart.Row::label) + 16;
    right = WIDTH - MARGIN - column(RowChart.Row::value) - 16;
    caption = wrap(chart.caption());
    int plot = chart.rows().isEmpty() ? 0 : chart.rows().size() * ROW + 3 * LINE;
    int height = 2 * MARGIN + 26 + plot + caption.size() * LINE;
    image =
        new BufferedImage(
            WIDTH * PIXELS_PER_UNIT, height * PIXELS_PER_UNIT, BufferedImage.TYPE_INT_RGB);
    pen = image.createGraphics();
    pen.scale(PIXELS_PER_UNIT, PIXELS_PER_UNIT);
    pen.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
    pen.setRenderingHint(
        RenderingHints.KEY_FRACTIONALMETRICS, RenderingHints.VALUE_FRACTIONALMETRICS_ON);
    pen.setRenderingHint(RenderingHints.KEY_STROKE_CONTROL, RenderingHints.VALUE_STROKE_PURE);
    pen.setColor(Color.WHITE);
    pen.fillRect(0, 0, WIDTH, height);
  }

  /** Throws what Java throws where it has no fonts. */
  static void checkFonts() {
    if (width("x", new Font(Font.SANS_SERIF, Font.PLAIN, 12)) <= 0) {
      throw new IllegalStateException("the font has no letters");
    }
  }

  static byte[] paint(RowChart chart) {
    Painter painter = new Painter(chart);
    try {
      painter.draw();
      return encode(painter.image);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      painter.pen.dispose();
    }
  }

  private void draw() {
    text(fit(chart.title(), bold, WIDTH - 2 * MARGIN), bold, INK, MARGIN, MARGIN + 12);
    double y = chart.rows().isEmpty() ? MARGIN + 26 : plot(MARGIN + 26);
    for (String line : caption) {
      text(line, small, QUIET, MARGIN, y + 11);
      y += LINE;
    }
  }

  /** Returns where the plot ends. */
  private double plot(double top) {
    double bottom = top + chart.rows().size() * ROW;
    for (Axis.Tick tick : chart.axis().ticks()) {
      double x = across(tick.value());
      line(GRID, false, x, top, x, bottom);
      text(tick.label(), small, QUIET, x - width(tick.label(), small) / 2, bottom + LINE - 1);
    }
    line(QUIET, false, left, bottom, right, bottom);
    String title = chart.axis().title();
    text(title, small, INK, (left + right - width(title, small)) / 2, bottom + 2 * LINE);
    double y = top;
    for (RowChart.Row row : chart.rows()) {
      boolean noted = !row.note().isEmpty();
      text(fit(row.label(), plain, WIDEST_COLUMN), plain, INK, MARGIN, y + (noted ? 13 : 18));
      text(fit(row.note(), small, left - MARGIN), small, QUIET, MARGIN, y + 24);
      String value = fit(row.value(), plain, WIDEST_COLUMN);
      text(value, plain, INK, WIDTH - MARGIN - width(value, plain), y + 18);
      for (RowChart.Mark mark : row.marks()) {
        mark(mark, y);
      }
      y += ROW;
    }
    chart.guides().forEach(at -> line(QUIET, true, across(at), top, across(at), bottom));
    return bottom + 3 * LINE;
  }

  private void mark(RowChart.Mark mark, double top) {
    double middle = top + ROW / 2.0;
    switch (mark) {
      case RowChart.Bar(double from, double to, Tone tone) -> {
        pen.setColor(color(tone));
        pen.fill(new Rectangle2D.Double(across(from), middle - 8, across(to) - across(from), 16));
      }
      case RowChart.Whisker(double from, double to) -> {
        line(INK, false, across(from), middle, across(to), middle);
        line(INK, false, across(from), middle - 4, across(from), middle + 4);
        line(INK, false, across(to), middle - 4, across(to), middle + 4);
      }
      case RowChart.Dot(double at, Tone tone) -> {
        pen.setColor(color(tone));
        pen.fill(new Ellipse2D.Double(across(at) - 4.5, middle - 4.5, 9, 9));
      }
      case RowChart.Pin(double at, boolean dashed) ->
          line(INK, dashed, across(at), top + 2, across(at), top + ROW - 2);
      case RowChart.Histogram(List<Double> heights, Tone tone) -> {
        pen.setColor(color(tone));
        double step = (right - left) / heights.size();
        for (int i = 0; i < heights.size(); i++) {
          double height = heights.get(i) * (ROW - 6);
          pen.fill(new Rectangle2D.Double(left + i * step, top + ROW - 2 - height, step, height));
        }
      }
    }
  }

  private static Color color(Tone tone) {
    return new Color(
        switch (tone) {
          case GOOD -> 0x2a9d68;
          case BASELINE -> 0x4c86d6;
          case PLAIN -> 0x9099a4;
          case CAUTION -> 0xe0a030;
          case BAD -> 0xd1453b;
        });
  }

  private double across(double value) {
    return left + chart.axis().position(value) * (right - left);
  }

  private void line(Color color, boolean dashed, double x1, double y1, double x2, double y2) {
    float[] dashes = dashed ? new float[] {3, 2} : null;
    pen.setColor(color);
    pen.setStroke(new BasicStroke(1, BasicStroke.CAP_BUTT, BasicStroke.JOIN_MITER, 1, dashes, 0));
    pen.draw(new Line2D.Double(x1, y1, x2, y2));
  }

  private void text(String text, Font font, Color color, double x, double y) {
    pen.setFont(font);
    pen.setColor(color);
    pen.drawString(text, (float) x, (float) y);
  }

  private double column(Function<RowChart.Row, String> cell) {
    return chart.rows().stream()
        .mapToDouble(row -> width(fit(cell.apply(row), plain, WIDEST_COLUMN), plain))
        .reduce(100, Math::max);
  }

  private List<String> wrap(String text) {
    List<String> lines = new ArrayList<>(List.of(""));
    for (String word : text.split(" ", -1)) {
      String fitted = fit(word, small, WIDTH - 2 * MARGIN);
      String longer = (lines.getLast() + " " + fitted).strip();
      if (width(longer, small) > WIDTH - 2 * MARGIN) {
        lines.add(fitted);
      } else {
        lines.set(lines.size() - 1, longer);
      }
    }
    return lines;
  }

  /** Spells out what the font lacks, and drops the middle of what is too long. */
  private static String fit(String text, Font font, double room) {
    List<String> letters =
        text.codePoints()
            .mapToObj(c -> font.canDisplay(c) ? Character.toString(c) : "[U+%04X]".formatted(c))
            .toList();
    String fitted = String.join("", letters);
    for (int kept = Math.min(letters.size() / 2, 80);
        kept > 0 && width(fitted, font) > room;
        kept--) {
      fitted =
          letters.stream().limit(kept).collect(Collectors.joining("", "", "…"))
              + String.join("", letters.subList(letters.size() - kept, letters.size()));
    }
    return fitted;
  }

  private static double width(String text, Font font) {
    return font.getStringBounds(text, MEASURE).getWidth();
  }

  /** Records the resolution, from which LaTeX and word processors take the figure's size. */
  private static byte[] encode(BufferedImage image) throws IOException {
    ImageWriter writer = ImageIO.getImageWritersByFormatName("png").next();
    IIOMetadata metadata = writer.getDefaultImageMetadata(new ImageTypeSpecifier(image), null);
    String perMetre = Long.toString(Math.round(PIXELS_PER_UNIT * 100 / 0.0254));
    IIOMetadataNode size = new IIOMetadataNode("pHYs");
    size.setAttribute("pixelsPerUnitXAxis", perMetre);
    size.setAttribute("pixelsPerUnitYAxis", perMetre);
    size.setAttribute("unitSpecifier", "meter");
    IIOMetadataNode root = new IIOMetadataNode(metadata.getNativeMetadataFormatName());
    root.appendChild(size);
    metadata.mergeTree(root.getNodeName(), root);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (MemoryCacheImageOutputStream out = new MemoryCacheImageOutputStream(bytes)) {
      writer.setOutput(out);
      writer.write(new IIOImage(image, null, metadata));
    } finally {
      writer.dispose();
    }
    return bytes.toByteArray();
  }
}
