package io.lathe.internal.kernel.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.plan.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reading templates, as people write and save them. */
class TemplateTest {
  @ParameterizedTest
  @CsvSource({
    "pooling, pool, only a convolution has neighbours",
    "convolution, pool after, no neighbour 'after'"
  })
  void aMergeThatCannotBeIsBlamedOnItsLine(String pattern, String roles, String message) {
    String text = "// @matches %s\n// @merges %s\n".formatted(pattern, roles);

    assertThatThrownBy(() -> Template.parse("mine.cu", text, false))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("mine.cu:2", message);
  }

  private static final String ENTRY = "extern \"C\" __global__ void run(const Io io) {}\n";
  private static final String GOOD =
      """
      // Größe: any comment.
      // @matches softmax
      // @knob WARPS 1..8 doubling  // A remark.
      // @let THREADS = 32 * WARPS
      // @require COLUMNS >= THREADS
      // @grid ceil_div(ROWS, WARPS)
      // @threads THREADS
      // @pointer x = input rows align(4)
      // @scratch partial[ROWS]
      """
          + ENTRY;

  @TempDir Path folder;

  private static Template withLine3(String line) {
    return Template.parse(
        "k.cu",
        "// @matches softmax\n// @grid ROWS\n" + line + "\n// @threads 32\n" + ENTRY,
        false);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          // @knob T 1 2 4; [1, 2, 4]
          //@knob T = 4, 2, 4; [4, 2]
          /// @knob T: -1..1; [-1, 0, 1]
          // @knob T 2 .. 9 by 3; [2, 5, 8]
          // @knob T 3..24 doubling // why; [3, 6, 12, 24]
          """)
  void knobsListOrSpanTheirValues(String line, String values) {
    assertThat(withLine3(line).header().knobs().getFirst().values()).hasToString(values);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          // @nob T 1 2 | there is no @nob, only @matches, @
          // @knob T | expected NAME VALUES
          // @knob T one two | expected integers, or A..B
          // @knob T 0.5 1 | expected integers
          // @knob T 8..1 | from 1 to 4096 values
          // @knob T 0..8 doubling | doubling must start above 0
          // @knob ROWS 1 2 | the name ROWS is taken
          // @let T 4 | expected NAME = EXPRESSION
          // @require COLUMS > 4 | COLUMS is not known here; there are CAPABILITY, COLUMNS
          // @require ROWS = 4 | but found '='
          // @require I > 0 | only in the indices of a @pack
          // @grid 1 | there is already a @grid
          // @matches pooling | there is already a @matches
          // @shared 1, 2 | at most 1, not 2
          // @pointer x = inptu | there is no operand 'inptu', only input
          // @pointer x = input tight | 'tight' is none of dense
          // @pointer x = input order(0, 2) | does not name each axis once
          // @pointer input = input | the name input is taken
          // @scratch s | expected NAME[COUNT]
          // @label {T} | T is not known here
          """)
  void aTypoIsBlamedOnItsLine(String line, String message) {
    assertThatThrownBy(() -> withLine3(line))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("k.cu:3: ")
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          k.cu | @matches softmax | @matches sofmax | k.cu:2: there is no pattern 'sofmax', only elementwise
          k.cu | // @matches softmax | // | k.cu:3: @matches must come before @knob
          k.cu | @ | # | has no line '// @matches PATTERN'
          k.cu | @threads | threads | needs '// @grid' and '// @threads'
          k.cu | extern "C" | static | has no function of the form extern "C" __global__ void NAME(const Io io)
          k.cpp | run | run | name it .cu for CUDA
          k.txt | run | run | is not a template
          """)
  void aFaultOfTheWholeFileIsNamed(String file, String old, String changed, String message) {
    assertThatThrownBy(() -> Template.parse(file, GOOD.replace(old, changed), false))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void documentationTagsAreNotDirectives() {
    assertThat(Template.parse("k.cu", "// @author A\n" + GOOD + "// @todo more\n", false).header())
        .isEqualTo(Template.parse("k.cu", GOOD, false).header());
  }

  @Test
  void everyWayOfSavingGivesTheSameHeader() throws IOException {
    Template plain = Template.parse("k.cu", GOOD, false);
    String windows = "\uFEFF" + GOOD.replace("\n", "\r\n");
    List<byte[]> sameText =
        List.of(
            windows.getBytes(UTF_8),
            windows.getBytes(UTF_16LE),
            windows.getBytes(UTF_16BE),
            GOOD.replace('\n', '\r').getBytes(UTF_8));
    for (byte[] bytes : sameText) {
      assertThat(Template.read(Files.write(folder.resolve("k.cu"), bytes))).isEqualTo(plain);
    }
    for (byte[] bytes :
        List.of(GOOD.getBytes(ISO_8859_1), GOOD.replace(' ', '\t').getBytes(UTF_8))) {
      assertThat(Template.read(Files.write(folder.resolve("k.cu"), bytes)).header())
          .isEqualTo(plain.header());
    }
  }

  @Test
  void codePastedFromAWebPageHasItsSpacesBack() throws IOException {
    Path file = Files.writeString(folder.resolve("k.cu"), GOOD.replace(' ', '\u00A0'));

    assertThat(Template.read(file)).isEqualTo(Template.parse("k.cu", GOOD, false));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          my kernel (2).CU | user:my_kernel__2_
          größe.v2.cu | user:größe.v2
          {WARPS}.cu | user:_WARPS_
          a"b\\c.cu | user:a_b_c
          """)
  void anyFileNameGivesOneWord(String file, String name) {
    Template template = Template.parse(file, GOOD, false);

    assertThat(template.name()).isEqualTo(name);
    assertThat(template.owns(name + " WARPS=1")).isTrue();
    assertThat(template.owns(name + "2 WARPS=1")).isFalse();
  }

  @Test
  void twoFilesOfOneNameAreRefused() throws IOException {
    List<Path> files =
        List.of(
            Files.writeString(folder.resolve("a b.cu"), GOOD),
            Files.writeString(folder.resolve("a_b.cu"), GOOD));

    assertThatThrownBy(() -> UserKernels.read(files, Device.CUDA))
        .hasMessageContainingAll("a b.cu", "a_b.cu", "rename one");
  }

  @Test
  void anySlipOfTheHandIsReadOrRefusedWithTheFilesName() {
    Random random = new Random(3);
    String keys = " \n@()[],.=-+/{}0189IxROW";
    int refused = 0;
    for (int i = 0; i < 3000; i++) {
      StringBuilder text = new StringBuilder(GOOD);
      for (int slips = 1 + random.nextInt(3); slips > 0; slips--) {
        int at = random.nextInt(text.length());
        int key = random.nextInt(keys.length());
        text.replace(at, at + random.nextInt(3), keys.substring(key, key + random.nextInt(2)));
      }
      try {
        Template template = Template.parse("k.cu", text.toString(), false);
        SpaceTest.variants(template).forEach(v -> assertThat(v.launches().get()).isNotEmpty());
      } catch (BadInputException e) {
        assertThat(e).hasMessageStartingWith("k.cu");
        refused++;
      }
    }
    assertThat(refused).isBetween(1000, 2900);
  }
}
