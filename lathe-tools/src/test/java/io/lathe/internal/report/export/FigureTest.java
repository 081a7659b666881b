package io.lathe.internal.report.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.BadInputException;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.chart.Png;
import io.lathe.internal.report.page.Charts;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** No method here has a type of java.desktop in its signature, so JUnit can scan it anywhere. */
@Tag("fonts")
class FigureTest {
  private static final int SELECTED = 0x2a9d68;
  private static final int BASELINE = 0x4c86d6;
  private static final int INK = 0x1c2128;

  @BeforeAll
  static void needsAFont() {
    try {
      Png.of(new Charts(Scenario.STORED.report()).passes());
    } catch (BadInputException e) {
      abort(e.getMessage());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"NOTHING_RAN", "HOSTILE", "STORED"})
  void allFiveAreDrawnWithinTheirMargins(Scenario scenario, @TempDir Path folder)
      throws IOException {
    Map<String, byte[]> figures = ExportFormat.PNG.render(scenario.saved(folder));
    assertThat(figures)
        .containsOnlyKeys(
            "latency.png", "p99.png", "speedup.png", "pass-coverage.png", "parity.png");
    for (byte[] png : figures.values()) {
      assertThat(extent(png, INK)).allMatch(x -> x > 30 && x < 2070);
    }
  }

  @Test
  void barsAreAsLongAsTheirFigures() throws IOException {
    Report report = Scenario.CACHE_HIT.withMoreCalls();
    List<Report.Row> rows = report.candidates();
    Charts charts = new Charts(report);
    assertThat(selectedOverBaseline(Png.of(charts.p99())))
        .isCloseTo(rows.get(1).latencyMs().p99() / rows.getFirst().latencyMs().p99(), within(0.01));
    assertThat(selectedOverBaseline(Png.of(charts.speedup())))
        .isCloseTo(Math.max(rows.get(1).speedup(), report.confirmation().ratio()), within(0.02));
  }

  private static double selectedOverBaseline(byte[] png) throws IOException {
    List<Integer> selected = extent(png, SELECTED);
    List<Integer> baseline = extent(png, BASELINE);
    return (double) (selected.getLast() - selected.getFirst())
        / (baseline.getLast() - baseline.getFirst());
  }

  /** Returns the first and the last column that have a colour. */
  private static List<Integer> extent(byte[] png, int color) throws IOException {
    BufferedImage image = ImageIO.read(new ByteArrayInputStream(png));
    int width = image.getWidth();
    int[] pixels = image.getRGB(0, 0, width, image.getHeight(), null, 0, width);
    int first = width;
    int last = -1;
    for (int i = 0; i < pixels.length; i++) {
      if ((pixels[i] & 0xffffff) == color) {
        first = Math.min(first, i % width);
        last = Math.max(last, i % width);
      }
    }
    return List.of(first, last);
  }
}
