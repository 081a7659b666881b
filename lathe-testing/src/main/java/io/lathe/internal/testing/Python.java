package io.lathe.internal.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Path;

/** Runs the scripts under {@code src/test/python}. */
public final class Python {
  private Python() {}

  /** Returns what the script printed, failing the test if it fails and skipping it if it cannot. */
  public static String run(String script, String command, Path folder)
      throws IOException, InterruptedException {
    String python = System.getenv("LATHE_PYTHON");
    assumeTrue(python != null && !python.isEmpty(), "LATHE_PYTHON is not set");
    Process process =
        new ProcessBuilder(python, "src/test/python/" + script, command, folder.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, process.waitFor(), output);
    return output;
  }
}
