package io.lathe.internal.report.chart;

import static java.nio.charset.StandardCharsets.UTF_8;

import ar.com.hjg.pngj.ImageInfo;
import ar.com.hjg.pngj.PngWriter;
import com.github.weisj.jsvg.SVGDocument;
import com.github.weisj.jsvg.parser.LoaderContext;
import com.github.weisj.jsvg.parser.SVGLoader;
import io.lathe.internal.markup.Markup;
import java.awt.Component;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.font.FontRenderContext;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Sets the shapes that {@link Svg} draws on a sheet with their text, and has JSVG turn that into
 * pixels. Lengths are in hundredths of an inch, as in figure.mustache.
 */
final class Figure {
  private static final int PIXELS_PER_UNIT = 3;
  private static final int WIDTH = 700;
  private static final int MARGIN = 14;
  private static final int TOP = 40;
  private static final int LINE = 15;
  private static final int ROW = 28;
  private static final int WIDEST_COLUMN = 210;
  private static final Font PLAIN = new Font(Font.SANS_SERIF, Font.PLAIN, 12);
  private static final Font SMALL = PLAIN.deriveFont(10.5f);
  private static final Font BOLD = PLAIN.deriveFont(Font.BOLD, 14f);

  record Placed(int y, Object item) {}

  record Layout(
      int height,
      String title,
      double left,
      double plotWidth,
      List<Placed> rows,
      List<Placed> axis,
      List<Placed> caption) {}

  private Figure() {}

  /** Throws what Java throws where it has no fonts. */
  static void checkFonts() {
    if (width("x", PLAIN) <= 0) {
      throw new IllegalStateException("the font has no letters");
    }
  }

  static byte[] png(Svg.Rows chart) {
    Layout layout = layout(chart);
    byte[] svg = Markup.fill(Figure.class, "figure.mustache", layout).getBytes(UTF_8);
    SVGDocument drawing =
        new SVGLoader().load(new ByteArrayInputStream(svg), null, LoaderContext.createDefault());
    BufferedImage image =
        new BufferedImage(
            WIDTH * PIXELS_PER_UNIT, layout.height * PIXELS_PER_UNIT, BufferedImage.TYPE_INT_RGB);
    Graphics2D pen = image.createGraphics();
    pen.scale(PIXELS_PER_UNIT, PIXELS_PER_UNIT);
    Objects.requireNonNull(drawing).render((Component) null, pen, null);
    pen.dispose();

    ByteArrayOutputStream file = new ByteArrayOutputStream();
    ImageInfo info = new ImageInfo(image.getWidth(), image.getHeight(), Byte.SIZE, false);
    PngWriter writer = new PngWriter(file, info);
    // LaTeX and word processors take the figure's size from this.
    writer.getMetadata().setDpi(100 * PIXELS_PER_UNIT);
    for (int y = 0; y < info.rows; y++) {
      writer.writeRowInt(image.getRaster().getPixels(0, y, info.cols, 1, (int[]) null));
    }
    writer.end();
    return file.toByteArray();
  }

  private static Layout layout(Svg.Rows chart) {
    double left = MARGIN + column(chart, Svg.Row::label) + 16;
    double right = WIDTH - MARGIN - column(chart, Svg.Row::value) - 16;
    List<Placed> rows = new ArrayList<>();
    for (Svg.Row row : chart.rows()) {
      Svg.Row fitted =
          new Svg.Row(
              fit(row.label(), PLAIN, WIDEST_COLUMN),
              fit(row.note(), SMALL, left - MARGIN),
              fit(row.value(), PLAIN, WIDEST_COLUMN),
              row.shapes());
      rows.add(new Placed(TOP + rows.size() * ROW, fitted));
    }
    int y = TOP + rows.size() * ROW;
    List<Placed> axis = rows.isEmpty() ? List.of() : List.of(new Placed(y, chart));
    y += 3 * LINE * axis.size();
    List<Placed> caption = new ArrayList<>();
    for (String line : wrap(chart.caption())) {
      caption.add(new Placed(y, line));
      y += LINE;
    }
    return new Layout(
        y + MARGIN,
        fit(chart.title(), BOLD, WIDTH - 2 * MARGIN),
        left,
        right - left,
        rows,
        axis,
        caption);
  }

  private static double column(Svg.Rows chart, Function<Svg.Row, String> cell) {
    return chart.rows().stream()
        .mapToDouble(row -> width(fit(cell.apply(row), PLAIN, WIDEST_COLUMN), PLAIN))
        .reduce(100, Math::max);
  }

  private static List<String> wrap(String text) {
    List<String> lines = new ArrayList<>(List.of(""));
    for (String word : text.split(" ", -1)) {
      String fitted = fit(word, SMALL, WIDTH - 2 * MARGIN);
      String longer = (lines.getLast() + " " + fitted).strip();
      if (width(longer, SMALL) > WIDTH - 2 * MARGIN) {
        lines.add(fitted);
      } else {
        lines.set(lines.size() - 1, longer);
      }
    }
    return lines;
  }

  /** Spells out what the font or JSVG cannot draw, and drops the middle of what is too long. */
  private static String fit(String text, Font font, double room) {
    List<String> letters =
        text.codePoints()
            .mapToObj(
                c ->
                    Character.isBmpCodePoint(c) && font.canDisplay(c)
                        ? Character.toString(c)
                        : "[U+%04X]".formatted(c))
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
    return font.getStringBounds(text, new FontRenderContext(null, true, true)).getWidth();
  }
}
