package io.lathe.internal.profile;

import io.lathe.internal.markup.Markup;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Kernel;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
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

  record Key(String kind, String colour, int x) {}

  record Box(String title, String label, String x, int y, String width, String colour) {}

  record Picture(String provider, String callMs, int height, List<Key> keys, List<Box> boxes) {}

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
    List<Key> keys = new ArrayList<>();
    COLOURS.forEach(
        (kind, colour) -> {
          if (profile.kernels().stream().anyMatch(kernel -> kernel.kind().equals(kind))) {
            keys.add(new Key(kind, colour, MARGIN + 100 * keys.size()));
          }
        });
    List<Box> boxes = new ArrayList<>();
    if (root.millis > 0) {
      place(boxes, "all kernels", root, MARGIN, TOP, root.millis);
    }
    return Markup.fill(
        FlameGraph.class,
        "flame.mustache",
        new Picture(
            profile.provider(),
            Numbers.millis(profile.totals().callMs()),
            TOP + ROW * root.height() + MARGIN,
            keys,
            boxes));
  }

  private static void place(
      List<Box> boxes, String name, Frame frame, double x, int y, double total) {
    double scale = (WIDTH - 2 * MARGIN) / total;
    double width = frame.millis * scale;
    String full =
        "%s: %s ms, %s"
            .formatted(name, Numbers.millis(frame.millis), Numbers.percent(frame.millis / total));
    int room = (int) ((width - 5) / LETTER);
    String label = full.length() <= room ? full : name;
    if (label.length() > room) {
      label =
          room < 4
              ? ""
              : label.substring(
                      0, room - (Character.isHighSurrogate(label.charAt(room - 2)) ? 2 : 1))
                  + "…";
    }
    boxes.add(
        new Box(
            full,
            label,
            Numbers.number("%.2f", x),
            y,
            Numbers.number("%.2f", width),
            frame.colour));
    double left = x;
    for (Map.Entry<String, Frame> child : frame.children.entrySet()) {
      place(boxes, child.getKey(), child.getValue(), left, y + ROW, total);
      left += child.getValue().millis * scale;
    }
  }
}
