package io.lathe.internal.cli;

import io.lathe.internal.hub.HubName;
import io.lathe.internal.util.EditDistance;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/**
 * Says what is wrong with a command line. Picocli would report a required option as missing and not
 * the mistyped one that stands in its place, and suggests commands that are nothing like the word.
 */
final class UsageErrors {
  private UsageErrors() {}

  static String explain(ParameterException fault) {
    for (CommandLine at = fault.getCommandLine(); at != null; at = at.getParent()) {
      List<String> strays = at.getUnmatchedArguments();
      if (!strays.isEmpty()) {
        return stray(strays.getFirst(), at) + seeHelp(at);
      }
    }
    CommandLine command = fault.getCommandLine();
    return fault.getMessage()
        + (command.getSubcommands().isEmpty()
            ? seeHelp(command)
            : "\n" + command.getUsageMessage(CommandLine.Help.Ansi.OFF));
  }

  private static String stray(String word, CommandLine command) {
    String name = command.getCommandSpec().qualifiedName();
    if (word.startsWith("-")) {
      String option = word.split("=", 2)[0];
      return "'%s' has no option %s".formatted(name, option)
          + suggestion(option, command.getCommandSpec().optionsMap().keySet());
    }
    if (command.getSubcommands().isEmpty()) {
      return "'%s' has no use for the argument '%s'".formatted(name, word);
    }
    return "'%s' has no command '%s'".formatted(name, word)
        + (command.getParent() == null && (HubName.isOnnx(word) || HubName.isExplicit(word))
            ? "; for a model, run 'lathe optimize MODEL --out DIR'"
            : suggestion(word, command.getSubcommands().keySet()));
  }

  private static String seeHelp(CommandLine command) {
    return "\nSee '" + command.getCommandSpec().qualifiedName() + " --help'.";
  }

  /** Offers the nearest name, if it is a slip of the hand away, or one is the other cut short. */
  private static String suggestion(String word, Collection<String> names) {
    String typed = bare(word);
    Optional<String> nearest =
        names.stream()
            .filter(name -> !typed.isEmpty() && bare(name).length() > 1)
            .filter(
                name ->
                    bare(name).startsWith(typed)
                        || typed.startsWith(bare(name))
                        || EditDistance.withReplacements(typed, bare(name))
                            <= Math.min(2, typed.length() / 2))
            .min(Comparator.comparingInt(name -> EditDistance.withReplacements(typed, bare(name))));
    return nearest.map(name -> "; did you mean " + name + "?").orElse("");
  }

  private static String bare(String name) {
    return name.replaceFirst("^-+", "");
  }
}
