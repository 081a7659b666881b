package io.lathe.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.testing.Python;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A copy of a model must mean the same, and no type in it may contradict a real run. */
@Tag("python")
class ConformanceTest {
  private static final String SCRIPT = "onnx_cases.py";

  @TempDir Path folder;

  @Test
  void onnxNodeCases() throws Exception {
    Map<String, Integer> tally = copyAndCheck("conformance");
    assertThat(tally.get("ran")).isGreaterThan(4500);
    // Knowing nothing would contradict nothing.
    assertThat(tally.get("known")).isGreaterThan(10 * tally.get("unknown"));
  }

  @Test
  void generatedWindowsSlicesAndResizes() throws Exception {
    Map<String, Integer> tally = copyAndCheck("generated");
    assertThat(tally.get("ran")).isGreaterThan(2000);
    assertThat(tally.get("known")).isGreaterThan(1000);
  }

  @Test
  void networksFromBothTorchExporters() throws Exception {
    Map<String, Integer> tally = copyAndCheck("exported");
    assertThat(tally.get("ran")).isEqualTo(12);
    assertThat(tally.get("known")).isGreaterThan(10 * tally.getOrDefault("unknown", 0));
  }

  private Map<String, Integer> copyAndCheck(String cases) throws Exception {
    Python.run(SCRIPT, cases, folder);
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.onnx")) {
      for (Path file : files) {
        byte[] bytes = OnnxWriter.toBytes(Model.read(file).onnx());
        Path copy = Files.write(Path.of(file.toString().replaceFirst("onnx$", "out")), bytes);
        assertThat(OnnxWriter.toBytes(Model.read(copy).onnx())).as("%s", file).isEqualTo(bytes);
      }
    }
    return Pattern.compile("(\\w+)=(\\d+)")
        .matcher(Python.run(SCRIPT, "check", folder))
        .results()
        .collect(Collectors.toMap(pair -> pair.group(1), pair -> Integer.valueOf(pair.group(2))));
  }
}
