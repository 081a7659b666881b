package io.lathe.internal.report.chart;

import io.lathe.error.BadInputException;

/**
 * Charts as PNG figures. This class names nothing of {@code java.desktop}, so that a runtime
 * without that module can load it and say what is missing.
 */
public final class Png {
  private Png() {}

  /**
   * Draws a chart 7 inches wide at 300 dpi, without a display.
   *
   * @throws BadInputException if this Java runtime cannot draw, with the remedy
   */
  public static byte[] of(RowChart chart) {
    if (ModuleLayer.boot().findModule("java.desktop").isEmpty()) {
      throw new BadInputException(
          "PNG figures need the java.desktop module, which this Java runtime lacks. Export them"
              + " with a full JDK on any machine: report.json is all that they need. Here, choose the other kinds with --format");
    }
    // Otherwise Java would try to reach whatever DISPLAY names. An application's own choice stands.
    System.getProperties().putIfAbsent("java.awt.headless", "true");
    try {
      Figure.checkFonts();
    } catch (RuntimeException | LinkageError | InternalError e) {
      throw new BadInputException(
          "PNG figures need a font, and Java could load none. Install fontconfig and a font, as with"
              + " 'apt-get install fontconfig fonts-dejavu-core'",
          e);
    }
    return Figure.png(Svg.of(chart));
  }
}
