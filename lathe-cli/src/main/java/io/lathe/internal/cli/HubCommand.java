package io.lathe.internal.cli;

import static java.util.Objects.requireNonNullElse;

import io.lathe.error.BadInputException;
import io.lathe.internal.hub.Catalogue;
import io.lathe.internal.hub.HubApi;
import io.lathe.internal.hub.HubCache;
import io.lathe.internal.hub.HubName;
import io.lathe.internal.hub.HubSettings;
import io.lathe.internal.hub.ModelFiles;
import io.lathe.internal.hub.Puller;
import io.lathe.internal.hub.RemoteFile;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "hub",
    customSynopsis = "lathe hub search|info|pull|list|remove|catalogue [OPTIONS]",
    description = "Find and fetch models on the Hugging Face Hub.")
final class HubCommand {
  private static final String NAME = "hf:OWNER/REPO[@REVISION][/FILE], or a short name.";
  private static final int COMMIT_DIGITS = 7;

  @ParentCommand Main main;

  record Fetched(String name, String path, List<String> externalData) {}

  record Listing(String folder, List<HubCache.Listed> models) {}

  @Command(
      name = "search",
      customSynopsis = "lathe hub search [WORD...] [--task TASK] [--limit N] [OPTIONS]",
      description = "List repositories with ONNX files, the most downloaded first.")
  void search(
      @Parameters(paramLabel = "WORD", arity = "0..*", description = "Part of the name.")
          @Nullable List<String> words,
      @Option(names = "--task", paramLabel = "TASK", description = "As in image-classification.")
          @Nullable String task,
      @Option(
              names = "--limit",
              paramLabel = "N",
              defaultValue = "20",
              description = "The most to list (default: 20).")
          int limit) {
    if (limit < 1) {
      throw new BadInputException("--limit must be at least 1");
    }
    List<HubApi.Summary> found =
        api().search(words == null ? "" : String.join(" ", words), task, limit);
    Table table = new Table("name", "task", "licence", ">downloads");
    for (HubApi.Summary each : found) {
      table.add(
          each.name(), known(each.task()), known(each.licence()), Numbers.count(each.downloads()));
    }
    main.print(
        found, found.isEmpty() ? "No repository with ONNX files matches.\n" : table.toText());
  }

  @Command(
      name = "info",
      customSynopsis = "lathe hub info NAME [OPTIONS]",
      description = "Show a repository's licence, commit and files.")
  void info(@Parameters(paramLabel = "NAME", description = NAME) String text) {
    HubName name = HubName.parse(text);
    HubApi.ModelInfo info = api().info(name);
    List<String> paths = info.files().stream().map(RemoteFile::path).toList();
    if (name.file() != null && !paths.contains(name.file())) {
      throw new BadInputException(ModelFiles.advice(name, paths));
    }
    String model = name.file() != null ? name.file() : info.model();
    Table files = new Table("file", ">MiB");
    info.files().forEach(file -> files.add(file.path(), Numbers.mebibytes(file.bytes())));
    HubApi.Summary about = info.repository();
    main.print(
        info,
        line("Repository", about.name() + (info.gated() ? " (gated)" : ""))
            + line("Commit", info.commit())
            + line("Task", known(about.task()))
            + line("Licence", known(about.licence()))
            + line("Downloads", Numbers.count(about.downloads()))
            + line("Model", known(model))
            + "\n"
            + files.toText());
    if (model == null) {
      main.terminal.notice(ModelFiles.advice(name, paths));
    }
  }

  @Command(
      name = "pull",
      customSynopsis = "lathe hub pull NAME [OPTIONS]",
      description = "Fetch a model with its external data, and print its path.")
  void pull(@Parameters(paramLabel = "NAME", description = NAME) String text) {
    Puller.Pulled pulled = new Puller(settings(), main.terminal).pull(HubName.parse(text));
    String path = pulled.path().toString();
    main.print(
        new Fetched(pulled.name().toString(), path, pulled.data()), Table.printable(path) + "\n");
  }

  @Command(
      name = "list",
      customSynopsis = "lathe hub list [OPTIONS]",
      description = "List the ONNX models in the cache.")
  void list() {
    HubCache cache = new HubCache(settings());
    List<HubCache.Listed> models = cache.list();
    Table table = new Table("name", "commit", ">MiB", "note");
    for (HubCache.Listed model : models) {
      table.add(
          Catalogue.nameOf(model),
          model.commit().substring(0, COMMIT_DIGITS),
          Numbers.mebibytes(model.bytes()),
          model.whole() ? "" : "lacks external data");
    }
    main.print(
        new Listing(cache.folder().toString(), models),
        table.toTextIfAny()
            + Subcommand.written(Numbers.count(models.size(), "model"), cache.folder()));
  }

  @Command(
      name = "remove",
      customSynopsis = "lathe hub remove NAME [OPTIONS]",
      description = "Delete a cached file, or all of a repository's ONNX models.")
  void remove(@Parameters(paramLabel = "NAME", description = NAME) String text) {
    HubCache.Removed removed = new HubCache(settings()).remove(HubName.parse(text), main.terminal);
    main.print(
        removed,
        removed.files().stream().map(file -> line("Removed", file)).collect(Collectors.joining())
            + line("Freed", Numbers.mebibytes(removed.bytes()) + " MiB"));
  }

  @Command(
      name = "catalogue",
      aliases = "catalog",
      customSynopsis = "lathe hub catalogue [OPTIONS]",
      description = "List the models that have a short name.")
  void catalogue() {
    Table table = new Table("name", "model", "licence", ">MiB");
    for (Catalogue.Entry entry : Catalogue.ENTRIES) {
      table.add(
          entry.name(), entry.description(), entry.licence(), Numbers.mebibytes(entry.bytes()));
    }
    main.print(Catalogue.ENTRIES, table.toText());
  }

  private HubSettings settings() {
    return HubSettings.of(main.environment);
  }

  private HubApi api() {
    return new HubApi(settings(), main.terminal);
  }

  private static String line(String label, String value) {
    return label + ": " + Table.printable(value) + "\n";
  }

  private static String known(@Nullable String value) {
    return requireNonNullElse(value, Numbers.NONE);
  }
}
