package io.lathe.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** The README and the pages under docs/ lead where they say, and name only what exists. */
class ManualTest {
  private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
  private static final Path README = ROOT.resolve("README.md");
  private static final Pattern FENCED = Pattern.compile("(?ms)^```.*?^```");
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)\\s]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");

  /** A command starts a line of a block or a span of code, and ends with it or at a comment. */
  private static final Pattern COMMAND =
      Pattern.compile("(?m)(?:^ {4}(?:\\$ )?|`)(?:\\./|\\.pack/)?lathe (?!help)([a-z][^`#\\n]*)");

  private static final Pattern OPTION = Pattern.compile("(?<![\\w-])(--[a-z][a-z0-9-]*)");
  private static final Map<Path, String> PAGES = new TreeMap<>();

  @BeforeAll
  static void read() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      for (Path page : Stream.concat(Stream.of(README), docs).toList()) {
        if (page.toString().endsWith(".md")) {
          PAGES.put(page, Files.readString(page));
        }
      }
    }
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() {
    List<String> broken = new ArrayList<>();
    PAGES.forEach(
        (page, text) -> {
          for (String link : all(LINK, prose(text))) {
            String[] parts = link.split("#", 2);
            Path file = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]).normalize();
            if (!Files.exists(file)
                || (parts.length > 1
                    && !anchors(PAGES.getOrDefault(file, "")).contains(parts[1]))) {
              broken.add(page.getFileName() + ": " + link);
            }
          }
        });
    assertThat(broken).isEmpty();
  }

  @Test
  void theReadmeLeadsToEveryPage() throws IOException {
    assertThat(all(LINK, Files.readString(README)).stream().map(ROOT::resolve))
        .containsAll(PAGES.keySet().stream().filter(page -> !page.equals(README)).toList());
  }

  @Test
  void theCommandsOfTheManualAreThoseOfTheProgram() {
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    CommandLine lathe = new CommandLine(new Main(new Terminal(nowhere, nowhere, false), Map.of()));
    List<String> unknown = new ArrayList<>();
    Set<String> shown = new HashSet<>();
    PAGES.forEach(
        (page, text) -> {
          for (String line : all(COMMAND, text.replace("\\\n", " "))) {
            String name = line.split(" ", 2)[0];
            shown.add(name);
            CommandLine command = lathe.getSubcommands().get(name);
            if (command == null || !options(command).containsAll(all(OPTION, line))) {
              unknown.add(page.getFileName() + ": lathe " + line);
            }
          }
        });
    assertThat(unknown).isEmpty();
    assertThat(shown).containsAll(lathe.getSubcommands().keySet());
    assertThat(all(OPTION, String.join("\n", PAGES.values()))).containsAll(options(lathe));
  }

  private static Set<String> options(CommandLine command) {
    Set<String> names = new HashSet<>();
    command.getCommandSpec().options().forEach(option -> names.add(option.longestName()));
    command.getSubcommands().values().forEach(each -> names.addAll(options(each)));
    return names;
  }

  /** Returns the anchors that GitHub gives a page's headings. */
  private static List<String> anchors(String text) {
    return all(HEADING, prose(text)).stream()
        .map(title -> title.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static String prose(String text) {
    return FENCED.matcher(text).replaceAll("");
  }

  private static List<String> all(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1)).toList();
  }
}
