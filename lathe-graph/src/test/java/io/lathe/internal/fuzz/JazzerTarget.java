package io.lathe.internal.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** What {@code scripts/fuzz} gives Jazzer, which finds these methods by their names. */
public final class JazzerTarget {
  private static FuzzTarget target;
  private static Path scratch;

  private JazzerTarget() {}

  /** Adds the named target's seeds to the folder {@code corpus}. */
  public static void fuzzerInitialize(String[] arguments) throws IOException {
    target = FuzzTarget.valueOf(arguments[0].toUpperCase(Locale.ROOT));
    scratch = Files.createDirectories(Path.of("scratch"));
    List<byte[]> seeds = Seeds.of(target, scratch);
    for (int i = 0; i < seeds.size(); i++) {
      Files.write(Path.of("corpus", "seed-" + i), seeds.get(i));
      // Instrumenting the classes on first use would count against an input's time limit.
      target.accepts(seeds.get(i), scratch);
    }
  }

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    target.accepts(input, scratch);
  }
}
