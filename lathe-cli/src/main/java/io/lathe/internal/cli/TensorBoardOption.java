package io.lathe.internal.cli;

import io.lathe.internal.tensorboard.TensorBoardRun;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --tensorboard}. A command calls {@link #check} before its work, and logs after it. */
final class TensorBoardOption {
  @Option(
      names = "--tensorboard",
      paramLabel = "DIR",
      description = "Also write the results as TensorBoard events, into a new folder in DIR.")
  @Nullable Path logs;

  void check() {
    if (logs != null) {
      TensorBoardRun.check(logs);
    }
  }

  void log(String command, Terminal terminal, Consumer<TensorBoardRun> events) {
    if (logs != null) {
      TensorBoardRun run = TensorBoardRun.start(logs, command);
      events.accept(run);
      terminal.notice("TensorBoard's events are in " + run.folder());
    }
  }
}
