package io.lathe.internal.cli;

import io.lathe.internal.report.Report;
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
    String script =
        AutoComplete.bash("lathe", new CommandLine(main))
            // Files are left to the shell. Picocli would run a $(...) in a file's name, and in zsh
            // would not go into a folder.
            .replace("compgen -f -- \"${curr_word}\"", "true")
            .replace("compopt -o filenames", "compopt -o default")
            // In zsh that is an alias, which eval does not expand.
            .replace("type compopt &>", "[ -z \"${ZSH_VERSION-}\" ] && type compopt &>");
    main.print(Map.of("script", script), script);
  }
}
