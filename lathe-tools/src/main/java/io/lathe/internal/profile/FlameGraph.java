package io.lathe.internal.profile;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Kernel;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The kernels' times by module path: as a picture, and as the folded stacks that other viewers
 * read.
 */
final class FlameGraph {
  private static final int WIDTH = 1200;
  private static final int MARGIN = 10;
  private static final int TOP = 50;
  private static final int ROW = 19;
  private static final double LETTER = 7.3;

  /** Deeper modules are drawn as part of the one at this depth. */
  private static final int MAX_DEPTH = 32;

  private static final String MODULE_COLOUR = "#d9dee5";
  private static final Map<String, String> COLOURS =
      new TreeMap<>(
          Map.of(
              "compute",
              "#f4b26b",
              "layout",
              "#8fc1e8",
              "shape",
              "#c3b1e1",
              "copy",
              "#93d3b0",
              "fallback",
              "#f09a9a"));

  private static final class Frame {
    final Map<String, Frame> children = new LinkedHashMap<>();
    double millis;
    String colour = MODULE_COLOUR;

    int height() {
      return 1 + children.values().stream().mapToInt(Frame::height).max().orElse(0);
    }
  }

  private FlameGraph() {}

  static List<String> modules(Kernel kernel) {
    return Stream.of(kernel.module().split("\\."))
        .filter(part -> !part.isEmpty())
        .limit(MAX_DEPTH)
        .toList();
  }

  private static List<String> stack(Kernel kernel) {
    String name = kernel.name().substring(kernel.name().lastIndexOf('/') + 1);
    return Stream.of(
            Stream.ofNullable(kernel.pass()),
            modules(kernel).stream(),
            Stream.of(kernel.op() + " (" + name + ")"))
        .flatMap(part -> part)
        .map(Table::oneLine)
        .toList();
  }

  /** Returns a line for each kernel, with its stack and its nanoseconds. */
  static String folded(CallProfile profile) {
    return profile.kernels().stream()
        .map(
            kernel ->
                stack(kernel).stream()
                        .map(frame -> frame.replace(';', ','))
                        .collect(Collectors.joining(";"))
                    + " "
                    + Math.round(kernel.ms() * 1e6)
                    + "\n")
        .collect(Collectors.joining());
  }

  static String svg(CallProfile profile) {
    Frame root = new Frame();
    for (Kernel kernel : profile.kernels()) {
      Frame frame = root;
      root.millis += kernel.ms();
      for (String name : stack(kernel)) {
        frame = frame.children.computeIfAbsent(name, _ -> new Frame());
        frame.millis += kernel.ms();
      }
      frame.colour = COLOURS.getOrDefault(kernel.kind(), MODULE_COLOUR);
    }
    int height = TOP + ROW * root.height() + MARGIN;
    StringBuilder svg = new StringBuilder();
    svg.append(
        String.format(
            Locale.ROOT,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"12\">\n",
            WIDTH,
            height));
    svg.append("<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n");
    svg.append(
        text(
            MARGIN,
            18,
            "Time by module on %s. A real call takes %s ms. Point at a frame for its figures."
                .formatted(profile.provider(), Numbers.millis(profile.totals().callMs()))));
    int x = MARGIN;
    for (Map.Entry<String, String> kind : COLOURS.entrySet()) {
      if (profile.kernels().stream().anyMatch(kernel -> kernel.kind().equals(kind.getKey()))) {
        svg.append(box(x, 28, 12, 12, kind.getValue())).append(text(x + 16, 38, kind.getKey()));
        x += 100;
      }
    }
    if (root.millis > 0) {
      draw(svg, "all kernels", root, MARGIN, TOP, root.millis);
    }
    return svg.append("</svg>\n").toString();
  }

  private static void draw(
      StringBuilder svg, String name, Frame frame, double x, int y, double total) {
    double scale = (WIDTH - 2 * MARGIN) / total;
    double width = frame.millis * scale;
    String full =
        "%s: %s ms, %s"
            .formatted(name, Numbers.millis(frame.millis), Numbers.percent(frame.millis / total));
    svg.append("<g><title>")
        .append(escape(full))
        .append("</title>")
        .append(box(x, y, width, ROW, frame.colour));
    int room = (int) ((width - 5) / LETTER);
    String label = full.length() <= room ? full : name;
    if (label.length() <= room) {
      svg.append(text(x + 3, y + 13, label));
    } else if (room >= 4) {
      svg.append(
          text(
              x + 3,
              y + 13,
              label.substring(0, room - (Character.isHighSurrogate(label.charAt(room - 2)) ? 2 : 1))
                  + "…"));
    }
    svg.append("</g>\n");
    double left = x;
    for (Map.Entry<String, Frame> child : frame.children.entrySet()) {
      draw(svg, child.getKey(), child.getValue(), left, y + ROW, total);
      left += child.getValue().millis * scale;
    }
  }

  private static String box(double x, int y, double width, int height, String colour) {
    return String.format(
        Locale.ROOT,
        "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"%s\" stroke=\"white\" stroke-width=\"0.5\"/>",
        x,
        y,
        width,
        height,
        colour);
  }

  private static String text(double x, int y, String text) {
    return String.format(Locale.ROOT, "<text x=\"%.2f\" y=\"%d\">%s</text>", x, y, escape(text));
  }

  private static String escape(String text) {
    return Table.printable(text)
        .replaceAll("[\\ufffe\\uffff]", "?")
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;");
  }
}
