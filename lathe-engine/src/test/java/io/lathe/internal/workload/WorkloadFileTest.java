package io.lathe.internal.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.policy.Objective;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WorkloadFileTest {
  private static final String YAML =
      """
      name: café
      expected_calls: 10000
      cases:
        - {name: b1, weight: 80, inputs: data/b1.npz}
        - {name: b8, weight: 20, shapes: {image: [8, 3, 224, 224]}}
      """;
  private static final String JSON =
      """
      {
      \t"version":1, "name":"caf\\u00e9", "expected_calls":1e4,
      \t// most calls: b1
      \t"cases":[
      \t\t{"name":"b1", "weight":"80%", "inputs":"data\\\\b1.npz", "shapes":null},
      \t\t{"name":"b8", "weight":"20%", "shapes":{"image":"8x3x224x224"}}
      \t]
      }
      """;

  @TempDir Path temp;

  private Mix read(String text) throws IOException {
    return WorkloadFile.read(Files.writeString(temp.resolve("w.yaml"), text));
  }

  private Mix weighted(String first, String second) throws IOException {
    return read("cases:\n- weight: " + first + "\n- weight: " + second);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void theSameWorkloadHoweverItIsSaved(String charset) throws IOException {
    Path inputs = Files.createFile(Files.createDirectory(temp.resolve("data")).resolve("b1.npz"));
    Mix expected =
        new Mix(
            "café",
            10_000L,
            List.of(
                new CaseSpec("b1", 80, Map.of(), Map.of(), inputs),
                new CaseSpec("b8", 20, Map.of(), Map.of("image", Shape.of(8, 3, 224, 224)))));
    for (String text : List.of(YAML, JSON)) {
      for (String saved : List.of(text, "\ufeff" + text.replace("\n", "\r\n"))) {
        Path file = Files.writeString(temp.resolve("w"), saved, Charset.forName(charset));
        assertThat(WorkloadFile.read(file)).isEqualTo(expected);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"10_000", "1e4", "1.0E+4", "10,000", "10 000", "'10000'", "010000"})
  void counts(String typed) throws IOException {
    assertThat(read("cases: [{}]\nexpected_calls: " + typed).expectedCalls()).isEqualTo(10_000);
  }

  @ParameterizedTest
  @CsvSource({
    "80 %,20%,80,20",
    "80%,20,80,20",
    "80%,.2,80,20",
    "66%,33%,66,33",
    "100%,0,100,0",
    "1_000,1e-1,1000,0.1"
  })
  void weights(String first, String second, double a, double b) throws IOException {
    assertThat(weighted(first, second).cases()).extracting(CaseSpec::weight).containsExactly(a, b);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[0, 16]",
        "0x16",
        "0 X 16",
        "0×16",
        "0,16",
        "[0.0, 16.0]",
        "(0, 16)",
        "'[0, 16]'"
      })
  void shapes(String typed) throws IOException {
    assertThat(read("cases:\n- shapes:\n    s: []\n    1: " + typed).cases().getFirst().shapes())
        .isEqualTo(Map.of("s", Shape.of(), "1", Shape.of(0, 16)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"007", "1.10", "1e4", "no", "true", "null", "0x10", "2024-01-02"})
  void aCaseNameIsKeptAsTyped(String typed) throws IOException {
    assertThat(read("cases:\n- name: " + typed).cases().getFirst().name()).isEqualTo(typed);
  }

  @Test
  void noBreakSpacesCountAsSpacesUnlessTheyAreMeant() throws IOException {
    String text = "name: serving\ncases:\n  - name: a\n    weight: 3\n  - {name: b, weight: 1}";
    for (String space : List.of("\u00a0", "\u202f", "\u3000")) {
      assertThat(read(text.replace(" ", space))).isEqualTo(read(text));
      assertThat(read(text.replace("weight: 3", "weight:" + space + "3"))).isEqualTo(read(text));
      assertThat(read("cases:\n- name: a" + space + "b").cases().getFirst().name())
          .isEqualTo("a" + space + "b");
    }
  }

  @Test
  void theObjectiveAndTheLimits() throws IOException {
    String text =
        """
        cases: [{}]
        objective: Life-cycle
        min_speedup: 5%
        limits: {setup: 1.5 min, first_call: 1e2ms, memory: 2Gi, p99: 500 µs}
        """;
    assertThat(read(text).goal())
        .isEqualTo(
            new Goal(
                Objective.LIFECYCLE,
                1.05,
                Duration.ofSeconds(90),
                Duration.ofMillis(100),
                2L << 30,
                Duration.ofNanos(500_000)));
    assertThat(read("cases: [{}]\nlimits: {memory: 1_500 MB}").goal().maxMemoryBytes())
        .isEqualTo(1_500_000_000L);
    assertThat(read("cases: [{}]\nmin_speedup: 1.1x").goal().minSpeedup()).isEqualTo(1.1);
    assertThat(read("cases: [{}]\nobjective:\nlimits:").goal()).isEqualTo(Goal.NONE);
  }

  /** A semicolon stands for a line break. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          cases:;- name: a;  wieght: 1        | 3 | 'wieght'; the nearest is 'weight'
          cases:;- input: a.npz               | 2 | the nearest is 'inputs'
          cases: [{}];Calls_expected: 1       | 2 | the nearest is 'expected_calls'
          cases:;- name: a;  name: b          | 3 | 'name' is given twice
          cases:;- shapes: {x: 1, x: 2}       | 2 | 'x' is given twice
          cases:;- name: 1;- name: '1'        | 3 | two cases are named '1'
          cases:;- weight: 1;- weight: -1     | 3 | negative
          cases:;- weight: 0;- weight: 0%     | 2 | every weight is 0
          cases:;- weight: 80%;- weight: 1    | 3 | ambiguous
          cases:;- weight: 80%;- weight: 30%  | 3 | add up to 110%
          cases:;- weight: 80;- name: b       | 3 | no 'weight'
          cases:;- weight: 0,8                | 2 | not '0,8'
          cases:;- weight: .nan               | 2 | must be a number
          cases:;- weight: 1e999              | 2 | finite
          cases:;- weight:                    | 2 | has no value
          cases:;- inputs: gone.npz           | 2 | gone.npz is missing
          cases:;- {inputs: a, shapes: {}}    | 2 | not both
          cases:;- shapes: {x: [batch, 3]}    | 2 | whole numbers
          cases:;- shapes: {x: [-1, 3]}       | 2 | negative size
          cases:;- shapes: {x: 8,3}           | 2 | has no value
          cases:;- shapes: [8, 3]             | 2 | keys and values
          cases: [{}];expected_calls: 2.5     | 2 | whole number
          cases: [{}];expected_calls: 0       | 2 | whole number
          cases: [{}];expected_calls: 10.000  | 2 | ambiguous
          cases: [{}];na\u200bme: a           | 2 | 'na<U+200B>me'; the nearest is 'name'
          cases: [{}];objective: fast         | 2 | mean, p99 or lifecycle
          cases: [{}];padding: ignore         | 2 | 'ignored' or 'kept'
          cases: [{}];min_speedup: 0.02       | 2 | from 1 up
          cases: [{}];min_speedup: 102%       | 2 | ambiguous
          cases: [{}];limits:;  p99: 5        | 3 | with its unit
          cases: [{}];limits:;  p99: 0ms      | 3 | above 0
          cases: [{}];limits:;  p99: 1,5ms    | 3 | not a time
          cases: [{}];limits:;  memory: 512   | 3 | with its unit
          cases: [{}];limits:;  set_up: 1s    | 3 | the nearest is 'setup'
          routes: 1;version: 2                | 2 | newer Lathe
          cases: []                           | 1 | at least one case
          name: a                             | 1 | no 'cases'
          name: a;cases: [{]                  | 2 | not valid YAML
          """)
  void aFaultIsNamedWithItsLine(String text, int line, String message) {
    assertThatThrownBy(() -> read(text.replace(';', '\n')))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("w.yaml, line " + line + ": ", message);
  }

  @Test
  void aFileThatHoldsNoText() throws IOException {
    Path latin = Files.writeString(temp.resolve("latin"), YAML, StandardCharsets.ISO_8859_1);
    assertThatThrownBy(() -> WorkloadFile.read(latin)).hasMessageContaining("save it as UTF-8");
    assertThatThrownBy(() -> read("# nothing\n")).hasMessageContaining("is empty");
    assertThatThrownBy(() -> WorkloadFile.read(temp)).isInstanceOf(BadInputException.class);
  }
}
