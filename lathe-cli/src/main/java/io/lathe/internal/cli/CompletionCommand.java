package io.lathe.internal.cli;

import io.lathe.internal.report.Report;
import io.lathe.internal.util.Json;
import java.util.Map;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "completion",
    customSynopsis = "lathe completion [bash|zsh]",
    description = "Print the script that completes commands in bash or zsh.",
    footer = "%nTo use it, put this in ~/.bashrc or ~/.zshrc:%n  eval \"$(lathe completion)\"")
final class CompletionCommand extends Subcommand {
  enum Shell {
    BASH,
    ZSH;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  /** It is taken so that a shell that the script does not serve is refused. */
  @Parameters(arity = "0..1", paramLabel = "bash|zsh", description = "One script serves both.")
  Shell shell = Shell.BASH;

  @Override
  public void run() {
    String script = AutoComplete.bash("lathe", new CommandLine(main));
    main.terminal.result(main.json ? Json.write(Map.of("script", script)) : script);
  }
}
