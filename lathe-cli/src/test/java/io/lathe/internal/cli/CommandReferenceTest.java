package io.lathe.internal.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes docs/cli.md from the commands' help texts, and fails when the page is stale. */
class CommandReferenceTest {
  private static final Path PAGE = Path.of("../docs/cli.md");
  private static final String UPDATE =
      "scripts/test -pl lathe-cli -am -Dtest=CommandReferenceTest -Dlathe.updateCommands";

  private final PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
  private final CommandSpec lathe =
      new Main(new Terminal(nowhere, nowhere, false), Map.of()).commandLine().getCommandSpec();
  private final List<CommandSpec> commands = below(lathe).toList();

  @Test
  void thePageIsWhatTheCommandsSay() throws IOException {
    String page = page();
    if (Boolean.getBoolean("lathe.updateCommands")) {
      Files.writeString(PAGE, page);
    }
    assertThat(PAGE).as("docs/cli.md is stale: run " + UPDATE).hasContent(page);
  }

  private String page() {
    Stream<String> shared =
        commands.stream()
            .flatMap(CommandReferenceTest::ownOptions)
            .filter(this::isShared)
            .map(option -> row(option, " In " + String.join(", ", users(option)) + "."))
            .distinct()
            .sorted();
    return String.join(
        "\n",
        "# Command reference\n",
        "<!-- Generated from the help texts by `" + UPDATE + "`. -->\n",
        notes(lathe),
        "A `MODEL` is an ONNX file or [a name on the Hugging Face Hub](models.md#models-from-the-hub).",
        "Every command takes these options:\n",
        table(lathe.options().stream().map(CommandReferenceTest::row)),
        commands.stream().map(this::section).collect(joining("\n")),
        "## Shared options\n",
        table(shared));
  }

  private String section(CommandSpec command) {
    Stream<ArgSpec> own =
        Stream.concat(
            command.positionalParameters().stream(),
            ownOptions(command).filter(option -> !isShared(option)));
    String shared =
        ownOptions(command)
            .filter(this::isShared)
            .map(option -> "`" + option.longestName() + "`")
            .collect(joining(", "));
    return Stream.of(
            (lathe.equals(command.parent()) ? "## " : "### ") + command.qualifiedName() + "\n",
            Stream.of(command.usageMessage().customSynopsis())
                .map(line -> "    " + line.formatted().strip() + "\n")
                .collect(joining()),
            text(command.usageMessage().description()).formatted() + "\n",
            table(own.map(CommandReferenceTest::row)),
            shared.isEmpty() ? "" : "[Shared options](#shared-options): " + shared + ".\n",
            notes(command))
        .filter(part -> !part.isEmpty())
        .collect(joining("\n"));
  }

  /**
   * An option that three or more commands describe alike is listed once, at the end of the page.
   */
  private boolean isShared(OptionSpec option) {
    return users(option).size() > 2;
  }

  private List<String> users(OptionSpec option) {
    return commands.stream()
        .filter(command -> ownOptions(command).anyMatch(own -> row(own).equals(row(option))))
        .map(command -> "`" + command.name() + "`")
        .toList();
  }

  private static Stream<CommandSpec> below(CommandSpec parent) {
    return parent.subcommands().values().stream()
        .distinct()
        .map(CommandLine::getCommandSpec)
        .flatMap(command -> Stream.concat(Stream.of(command), below(command)));
  }

  private static Stream<OptionSpec> ownOptions(CommandSpec command) {
    return command.options().stream()
        .filter(option -> !option.inherited() && !option.usageHelp() && !option.versionHelp());
  }

  private static String row(ArgSpec argument) {
    return row(argument, "");
  }

  private static String row(ArgSpec argument, String remark) {
    String name =
        argument instanceof OptionSpec option
            ? option.longestName() + (option.arity().max() == 0 ? "" : " " + option.paramLabel())
            : argument.paramLabel();
    return "| `%s` | %s |\n"
        .formatted(name.replace("|", "\\|"), text(argument.description()) + remark);
  }

  private static String table(Stream<String> rows) {
    String body = rows.collect(joining());
    return body.isEmpty() ? "" : "| argument | meaning |\n| --- | --- |\n" + body;
  }

  private static String notes(CommandSpec command) {
    String footer = String.join("\n", command.usageMessage().footer()).formatted();
    return footer.isBlank() ? "" : "```text" + footer + "\n```\n";
  }

  private static String text(String[] lines) {
    return String.join(" ", lines).replace('\n', ' ');
  }
}
