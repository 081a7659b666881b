package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.error.BadInputException;
import io.lathe.internal.worker.Lineup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How providers are set up and run, for {@code demo}, {@code optimize} and {@code tune}. */
final class ProviderOptions {
  private static final Pattern SETTING = Pattern.compile("(?s)([^.=]+)\\.([^=]+)=(.*)");

  @Option(
      names = "--option",
      paramLabel = "PROVIDER.KEY=VALUE",
      description =
          "An option of one provider. Repeatable. As in%nopenvino.INFERENCE_NUM_THREADS=4.")
  List<String> options = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "How long a candidate or the reference may go without progress (default: 2m).")
  @Nullable Duration timeout;

  @Option(
      names = "--in-process",
      description =
          "Start no worker processes. A candidate that crashes or hangs then ends the run.")
  boolean inProcess;

  Optimizer.Builder applyTo(Optimizer.Builder builder) {
    Lineup lineup = lineup();
    lineup
        .options()
        .forEach((name, own) -> own.forEach((key, value) -> builder.option(name, key, value)));
    return builder.timeout(lineup.timeout()).workers(lineup.isolated());
  }

  Lineup lineup() {
    Map<String, Map<String, String>> byProvider = new HashMap<>();
    for (String option : options) {
      Matcher setting = SETTING.matcher(option);
      if (!setting.matches()) {
        throw new BadInputException("--option takes PROVIDER.KEY=VALUE, not '" + option + "'");
      }
      byProvider
          .computeIfAbsent(setting.group(1), _ -> new HashMap<>())
          .put(setting.group(2), setting.group(3));
    }
    if (timeout != null && inProcess) {
      throw new BadInputException("--timeout needs worker processes, which --in-process turns off");
    }
    return new Lineup(
        List.of(), byProvider, !inProcess, timeout == null ? Lineup.DEFAULT_TIMEOUT : timeout);
  }
}
