package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.worker.Lineup;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The option of a command that runs a model in its own process. {@link Main} applies it. */
final class TimeoutOption {
  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "How long one call of the model may take before it is stopped (default: 2m).")
  Duration timeout = Lineup.DEFAULT_TIMEOUT;

  Duration limit() {
    if (!timeout.isPositive()) {
      throw new BadInputException("the timeout must be more than zero");
    }
    return timeout;
  }
}
