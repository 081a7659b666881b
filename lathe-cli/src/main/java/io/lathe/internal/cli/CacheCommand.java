package io.lathe.internal.cli;

import static java.util.Objects.requireNonNullElse;

import io.lathe.error.BadInputException;
import io.lathe.internal.cache.CacheFolder;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "cache",
    customSynopsis = "lathe cache list|clear [--cache DIR] [OPTIONS]",
    description = "List or clear the plan cache.")
final class CacheCommand extends Subcommand {
  private static final int KEY_DIGITS = 12;

  enum Action {
    LIST,
    CLEAR;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  @Parameters(
      paramLabel = "list|clear",
      description = "Clearing deletes only the cache's own files.")
  Action action;

  @Mixin CacheOption cache = new CacheOption();

  record Listing(String folder, List<CacheFolder.Listed> entries) {}

  @Override
  public void run() {
    CacheFolder folder =
        cache
            .folder()
            .map(CacheFolder::new)
            .orElseThrow(
                () -> new BadInputException("name the cache: give --cache DIR or set LATHE_CACHE"));
    if (action == Action.LIST) {
      list(folder);
    } else {
      CacheFolder.Cleared cleared = folder.clear();
      main.print(
          cleared, written("Removed " + amount(cleared.entries(), cleared.bytes()), folder.path()));
    }
  }

  private void list(CacheFolder folder) {
    List<CacheFolder.Listed> entries = folder.list();

    Table table = new Table("key", "stored", ">MiB", "model", "plan");
    for (CacheFolder.Listed entry : entries) {
      table.add(
          entry.key().substring(0, KEY_DIGITS),
          requireNonNullElse(entry.created(), "-"),
          Numbers.mebibytes(entry.bytes()),
          requireNonNullElse(entry.model(), "-"),
          requireNonNullElse(entry.selected(), "unusable: " + entry.problem()));
    }
    long bytes = entries.stream().mapToLong(CacheFolder.Listed::bytes).sum();
    main.print(
        new Listing(folder.path().toString(), entries),
        table.toTextIfAny() + written(amount(entries.size(), bytes), folder.path()));
  }

  private static String amount(int entries, long bytes) {
    return Numbers.count(entries, "plan") + " (" + Numbers.mebibytes(bytes) + " MiB)";
  }
}
