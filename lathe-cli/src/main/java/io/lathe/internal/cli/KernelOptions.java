package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.error.BadInputException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The user's kernels and the tuning records, for {@code optimize}, {@code tune} and {@code ops}.
 */
final class KernelOptions {
  @Option(
      names = "--kernels",
      paramLabel = "DIR",
      description = "A folder of your kernel templates, or one template. Repeatable.")
  List<Path> kernels = new ArrayList<>();

  @Option(
      names = "--records",
      paramLabel = "FILE",
      description =
          "The file of tuning records (default: $LATHE_RECORDS, or else%n"
              + "~/.cache/lathe/records.jsonl).")
  @Nullable Path named;

  @Option(names = "--no-records", description = "Neither read nor write tuning records.")
  boolean none;

  Optional<Path> records(Map<String, String> environment) {
    if (none && named != null) {
      throw new BadInputException("give --records or --no-records, not both");
    }
    return none
        ? Optional.empty()
        : Optional.ofNullable(named)
            .or(() -> path(environment, "LATHE_RECORDS"))
            .or(() -> cache(environment).map(cache -> cache.resolve("records.jsonl")))
            .map(Path::toAbsolutePath);
  }

  /** Returns Lathe's part of the user's cache. The XDG specification ignores a relative path. */
  static Optional<Path> cache(Map<String, String> environment) {
    return path(environment, "XDG_CACHE_HOME")
        .filter(Path::isAbsolute)
        .or(() -> path(environment, "HOME").map(home -> home.resolve(".cache")))
        .map(cache -> cache.resolve("lathe"));
  }

  private static Optional<Path> path(Map<String, String> environment, String name) {
    return Optional.ofNullable(environment.get(name)).filter(text -> !text.isEmpty()).map(Path::of);
  }

  void applyTo(Optimizer.Builder builder, Map<String, String> environment) {
    kernels.forEach(builder::kernels);
    records(environment).ifPresent(builder::records);
  }
}
