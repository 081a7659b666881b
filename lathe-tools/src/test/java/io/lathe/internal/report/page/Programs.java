package io.lathe.internal.report.page;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Finds the outside programs that judge what Lathe writes. */
public final class Programs {
  private Programs() {}

  /** Returns the first of these that is on the PATH, and skips the test if none is. */
  public static String find(String... names) {
    String[] folders = System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1);
    return Stream.of(names)
        .flatMap(name -> Stream.of(folders).map(folder -> Path.of(folder, name)))
        .filter(Files::isExecutable)
        .map(Path::toString)
        .findFirst()
        .orElseGet(() -> abort(names[0] + " is not on the PATH"));
  }
}
