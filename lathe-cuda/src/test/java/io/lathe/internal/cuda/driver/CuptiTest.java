package io.lathe.internal.cuda.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The binding, against a stand-in in C++ that has CUPTI's calls and the starts of its records. */
@Tag("gxx")
class CuptiTest {
  @Test
  void recordsArriveThroughTheCallbacksInTheOrderOfTheirStarts(@TempDir Path folder)
      throws IOException, InterruptedException {
    Path file = folder.resolve("libcupti.so");
    Process compiler;
    try {
      compiler =
          new ProcessBuilder(
                  "g++", "-shared", "-fPIC", "-o", file.toString(), "src/test/cpp/cupti.cpp")
              .redirectErrorStream(true)
              .start();
    } catch (IOException e) {
      compiler = abort("there is no g++");
    }
    assertThat(compiler.inputReader().lines()).isEmpty();
    assertThat(compiler.waitFor()).isZero();
    NativeLibrary library = Discovery.onLoaderPath(file.toString()).orElseThrow();
    Cupti cupti = new Cupti(library);
    for (int round = 0; round < 2; round++) {
      Cupti.Window window =
          cupti.tracing(
              watch -> {
                library.call("work");
                return watch.apply(() -> library.call("work"));
              });
      assertThat(window.start()).isLessThan(window.end());
      assertThat(window.activities())
          .containsExactly(
              new CuptiActivity(CuptiActivity.Kind.UPLOAD, "memcpy", 1, 2),
              new CuptiActivity(CuptiActivity.Kind.WORK, "memset", 3, 4),
              new CuptiActivity(CuptiActivity.Kind.WORK, "gemm", 5, 6),
              new CuptiActivity(CuptiActivity.Kind.DOWNLOAD, "memcpy", 7, 8));
      assertThat(library.status("enabled")).isZero();
    }
    library.call("refuse");
    assertThatThrownBy(() -> cupti.tracing(_ -> 0))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("REFUSED");
  }
}
