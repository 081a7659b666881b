package io.lathe.internal.cuda.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
class DiscoveryTest {
  private static final List<String> FILES = List.of("libsample.so.13", "libsample.so.12");

  @TempDir Path prefix;

  @ParameterizedTest
  @CsvSource({
    "CUDA_HOME, lib64",
    "CONDA_PREFIX, lib",
    "VIRTUAL_ENV, lib/python3.12/site-packages/nvidia/cu13/lib"
  })
  void findsALibraryWhereItsInstallerPutIt(String variable, String folder) throws IOException {
    // Any real library will do, and this one of the JDK's needs only the C library.
    Path file = Files.createDirectories(prefix.resolve(folder)).resolve("libsample.so.12");
    Files.copy(Path.of(System.getProperty("java.home"), "lib", "libsyslookup.so"), file);

    NativeLibrary library =
        new Discovery(Map.of(variable, prefix.toString())).load("Sample", FILES, "");

    assertThat(library.location()).isEqualTo(file.toString());
    assertThat(library.status("abs", -7)).isEqualTo(7);
    assertThatThrownBy(() -> library.status("sampleV2"))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("lacks sampleV2");
  }

  @Test
  void aMissingLibraryIsNamedWithTheRemedy() {
    assertThatThrownBy(
            () -> new Discovery(Map.of()).load("Sample", FILES, "Run: pip install sample"))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll(
            "Sample (libsample.so.13 or libsample.so.12) was not found", "pip install sample");
  }
}
