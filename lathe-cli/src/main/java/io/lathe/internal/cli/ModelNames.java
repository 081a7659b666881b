package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.hub.Catalogue;
import io.lathe.internal.hub.HubName;
import io.lathe.internal.hub.HubSettings;
import io.lathe.internal.hub.Puller;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.ParseResult;

/**
 * Lets every command take a model from the Hub. An argument labelled {@code MODEL} is swapped for
 * the cached file before the command runs, so that commands know only paths.
 */
final class ModelNames {
  private ModelNames() {}

  /** Adds a line to the help of each command that takes a model. */
  static CommandLine describe(CommandLine lathe) {
    for (CommandLine command : lathe.getSubcommands().values()) {
      if (command.getCommandSpec().args().stream().anyMatch(ModelNames::namesModel)) {
        command
            .getCommandSpec()
            .usageMessage()
            .footerHeading(
                "%nMODEL may be hf:OWNER/REPO[@REVISION][/FILE], or from 'lathe hub catalogue'.%n");
      }
    }
    return lathe;
  }

  static void resolve(ParseResult parsed, Main main) {
    if (parsed.asCommandLineList().stream()
        .anyMatch(command -> command.isUsageHelpRequested() || command.isVersionHelpRequested())) {
      return;
    }
    for (ParseResult command = parsed; command != null; command = command.subcommand()) {
      for (ArgSpec argument : command.matchedArgs()) {
        if (namesModel(argument)) {
          String text = argument.stringValues().getLast();
          if (isOnHub(text, argument.paramLabel().contains("BUNDLE"))) {
            argument.setValue(pulled(text, main));
          } else {
            refuseIfMeantForHub(text, argument.paramLabel().contains("BUNDLE"));
          }
        }
      }
    }
  }

  /** Returns the file for a model that is named inside a longer argument. */
  static Path file(String text, Main main) {
    return isOnHub(text, false) ? pulled(text, main) : Path.of(text);
  }

  /** An address or a bare owner/repo would otherwise be only a file that is missing. */
  private static void refuseIfMeantForHub(String text, boolean takesFolder) {
    if (text.matches("https?://.*")) {
      throw new BadInputException(
          "a model cannot be a URL: download it, or for one on the Hub write hf:OWNER/REPO[/FILE]");
    }
    if (!takesFolder
        && HubName.isRepository(text)
        && !HubName.isOnnx(text)
        && !Files.exists(Path.of(text).getName(0))) {
      throw new BadInputException(
          "cannot read %s: no such file; for the model on the Hub, write hf:%s"
              .formatted(text, text));
    }
  }

  private static Path pulled(String text, Main main) {
    return new Puller(HubSettings.of(main.environment), main.terminal).model(HubName.parse(text));
  }

  static boolean namesModel(ArgSpec argument) {
    return argument.type() == Path.class && argument.paramLabel().startsWith("MODEL");
  }

  /** The user's own file comes before a short name, and so does a folder where one is taken. */
  private static boolean isOnHub(String text, boolean takesFolder) {
    if (Catalogue.find(text).isEmpty()) {
      return HubName.isExplicit(text);
    }
    Path path = Path.of(text);
    return Files.isDirectory(path) ? !takesFolder : !Files.exists(path);
  }
}
