package io.lathe.internal.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option of the commands that open a plan as a service would. */
final class ThreadsOption {
  @Option(
      names = "--threads",
      paramLabel = "N",
      description = "The CPU threads that work on one call (default: they follow this machine).")
  @Nullable Integer count;
}
