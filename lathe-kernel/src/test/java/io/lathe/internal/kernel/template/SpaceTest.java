package io.lathe.internal.kernel.template;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Softmax;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The settings of a template for a softmax of 6 rows and 96 columns. */
class SpaceTest {
  private static final Target TARGET = new Target(90, 132, 1000);
  private static final Operation SOFTMAX =
      new Softmax(
          false,
          Formula.of(View.temporary(ElementType.F32, Shape.of(6, 96))),
          Formula.RESULT,
          View.temporary(ElementType.F32, Shape.of(6, 96)));

  static List<Variant> variants(Template template) {
    LaunchList.Copier copier = (_, output) -> () -> List.of(output);
    return new TemplateFamily(template, copier).variants(SOFTMAX, TARGET);
  }

  /** Takes directives with semicolons between them. A launch is added where they have none. */
  private static Template template(String directives) {
    String all =
        "matches softmax;"
            + directives
            + (directives.contains("grid") ? "" : ";grid 1")
            + (directives.contains("threads") ? "" : ";threads 32");
    String code = "\nextern \"C\" __global__ void run(const Io io) { A; TWICE; COLUMNS; }";
    return Template.parse("k.cu", "// @" + all.replaceAll("; *", "\n// @") + code, false);
  }

  private static List<String> settings(String directives) {
    return variants(template(directives)).stream()
        .map(variant -> variant.id().replace("user:k ", ""))
        .toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          knob A 1..9; require COLUMNS % A == 0 && A > 3 | A=4, A=6, A=8
          knob A 0 5 6; require COLUMNS % A == 0 | A=6
          knob A 512..2048 doubling; threads A | A=512, A=1024
          knob A 64 65; threads 1, 1, A | A=64
          knob A 65535 65536; grid 1, A | A=65535
          knob A 6 7; grid ROWS / A | A=6
          knob A 4 3; grid 1.0 * ROWS / A | A=3
          knob A 1000 1001 -1; shared A | A=1000
          knob A 1..8; pointer x = input align(A) | A=1, A=2, A=4
          knob A 1024 1025; counters c[A] | A=1024
          knob A 1..3; estimate abs(A - 2.2) | A=2, A=3, A=1
          """)
  void onlyLegalSettingsAreOffered(String directives, String expected) {
    assertThat(String.join(", ", settings(directives))).isEqualTo(expected);
  }

  @Test
  void randomSpacesAreThoseThatPlainLoopsGive() {
    Random random = new Random(4);
    for (int i = 0; i < 200; i++) {
      int last = random.nextInt(1, 12);
      int step = random.nextInt(1, 4);
      int divisor = random.nextInt(1, 5);
      int limit = random.nextInt(200);
      List<String> expected = new ArrayList<>();
      for (int a = 1; a <= last; a += step) {
        for (int b = 1; b <= 16; b *= 2) {
          for (int c : new int[] {3, 1}) {
            if (96 / a % divisor == 0 && a * b + c < limit && a * b * 8 <= 1024) {
              expected.add("A=%s B=%s C=%s".formatted(a, b, c));
            }
          }
        }
      }
      String directives =
          ("knob A 1..%s by %s; knob B 1..16 doubling; let AREA = A * B; knob C 3 1;"
                  + " require AREA + C < %s; require COLUMNS / A %% %s == 0; threads AREA, 8")
              .formatted(last, step, limit, divisor);

      assertThat(settings(directives)).as(directives).isEqualTo(expected);
    }
  }

  @Test
  void aKernelGetsTheConstantsThatItMentionsAndKeepsItsLines() {
    Template template = template("knob A 3; let TWICE = 2 * A; let IDLE = 1; grid ROWS, A");

    Kernel kernel = (Kernel) variants(template).getFirst().launches().get().getFirst();

    assertThat(kernel.source())
        .contains("int A = 3;", "int TWICE = 6;", "int COLUMNS = 96;")
        .doesNotContain("int IDLE", "int ROWS")
        .endsWith("#line 1 \"k.cu\"\n" + template.text());
    assertThat(kernel.grid().blocks()).isEqualTo(new Kernel.Extent(6, 3, 1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          require ROWS > 6 | @require ROWS > 6
          knob A 1..4; require A > 2; require COLUMNS < A | @require COLUMNS < A
          knob A 1 2; require A > 1; threads 1024 * A | @threads
          grid ROWS / 7 | @grid
          shared 2000 | @shared
          pack w[4] = input(0, I) | the pointer w
          """)
  void anEmptySpaceSaysWhatStoodInTheWay(String directives, String obstacle) {
    assertThat(Obstacle.to(template(directives), SOFTMAX, TARGET).orElseThrow()).contains(obstacle);
    assertThat(Obstacle.to(template("knob A 1 2; require A > 1"), SOFTMAX, TARGET)).isEmpty();
  }

  @Test
  void aHugeSpaceIsRefusedUnlessItsConstraintsCutItDown() {
    String knobs = "knob A 1..4000; knob B 1..4000; knob C 1..4000";

    assertThatThrownBy(() -> settings(knobs))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("k.cu has too many settings");
    assertThat(settings(knobs + "; require A < 3; require B == A; require C == B")).hasSize(2);
  }
}
