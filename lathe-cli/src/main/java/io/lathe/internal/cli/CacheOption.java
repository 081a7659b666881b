package io.lathe.internal.cli;

import io.lathe.Optimizer;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that names the plan cache. */
final class CacheOption {
  @Option(
      names = "--cache",
      paramLabel = "DIR",
      description = "The folder of the plan cache (default: $LATHE_CACHE, or else no cache).")
  @Nullable Path named;

  Optional<Path> folder() {
    return Optional.ofNullable(named)
        .or(
            () ->
                Optional.ofNullable(System.getenv("LATHE_CACHE"))
                    .filter(text -> !text.isEmpty())
                    .map(Path::of));
  }

  Optimizer.Builder applyTo(Optimizer.Builder builder) {
    return folder().map(builder::cache).orElse(builder);
  }
}
