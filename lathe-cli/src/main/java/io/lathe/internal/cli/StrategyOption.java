package io.lathe.internal.cli;

import io.lathe.internal.tuning.Tuning;
import picocli.CommandLine.Option;

/** The option that {@code optimize} and {@code tune} share. */
final class StrategyOption {
  @Option(
      names = "--strategy",
      paramLabel = "default|exhaustive|random",
      description = "How the kernels' knobs are searched.")
  String name = Tuning.DEFAULT.strategy();
}
