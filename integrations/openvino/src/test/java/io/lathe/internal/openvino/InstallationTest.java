package io.lathe.internal.openvino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What needs no OpenVINO. */
class InstallationTest {
  @TempDir Path prefix;

  @ParameterizedTest
  @CsvSource({
    "LATHE_OPENVINO, .",
    "LATHE_OPENVINO, openvino/libs",
    "CONDA_PREFIX, lib",
    "VIRTUAL_ENV, lib/python3.12/site-packages/openvino/libs",
    "INTEL_OPENVINO_DIR, runtime/lib/intel64",
    "LD_LIBRARY_PATH, ."
  })
  void isFoundWhereItsInstallersPutIt(String variable, String folder) throws IOException {
    Path library = Files.createDirectories(prefix.resolve(folder)).resolve("libopenvino_c.so.2640");
    Files.createFile(library);
    assertThat(Installation.find(Map.of(variable, prefix.toString())))
        .contains(library.normalize());
  }

  @Test
  void aNamedPlaceIsTheOnlyOne() throws IOException {
    Files.createFile(prefix.resolve("libopenvino_c.so"));
    Map<String, String> environment =
        Map.of("LATHE_OPENVINO", prefix + "/typo", "LD_LIBRARY_PATH", prefix.toString());
    assertThatThrownBy(() -> Installation.require(environment))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll(prefix + "/typo", "pip install openvino");
  }

  @Test
  void noOptionLowersThePrecision() {
    OpenVinoProvider provider = new OpenVinoProvider();
    assertThatThrownBy(() -> provider.withOptions(Map.of("INFERENCE_PRECISION_HINT", "bf16")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("no option 'INFERENCE_PRECISION_HINT'", "NUM_STREAMS");
    assertThatThrownBy(() -> provider.withOptions(Map.of("NUM_STREAMS", "two")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("takes a whole number, not 'two'");
  }
}
