package io.lathe.internal.cache;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The files of a plan cache. The folder may hold anything else too: the cache's own are the regular
 * files, directly in it, that are named as entries or as their drafts.
 */
public record CacheFolder(Path path) {
  private static final String SUFFIX = ".lathe-plan";
  private static final Pattern ENTRY = Pattern.compile("[0-9a-f]{64}\\.lathe-plan");
  private static final Pattern DRAFT = Pattern.compile(ENTRY + "-[0-9a-f-]{36}\\.tmp");
  private static final Duration ABANDONED_AFTER = Duration.ofHours(1);

  /**
   * One entry. What its index would tell is null or empty if that cannot be read.
   *
   * @param facts what its key was made of
   * @param problem why its index cannot be read, or null
   */
  public record Listed(
      String key,
      long bytes,
      @Nullable String created,
      @Nullable String model,
      @Nullable String selected,
      Map<String, String> facts,
      @Nullable String problem) {}

  /** What clearing removed. The bytes include those of unfinished entries. */
  public record Cleared(int entries, long bytes) {}

  /** Refuses a path that can never be a cache. A folder that is missing is an empty one. */
  public CacheFolder {
    if (Files.exists(path) && !Files.isDirectory(path)) {
      throw new BadInputException("the cache " + path + " is not a folder");
    }
  }

  Path entry(String key) {
    return path.resolve(key + SUFFIX);
  }

  /** Adds or replaces an entry in one step, and removes what killed processes have left. */
  void write(String key, AtomicFiles.Contents contents) {
    Path file = entry(key);
    if (Files.isSymbolicLink(file)) {
      throw new BadInputException(file + " is a link, which is not the cache's to replace");
    }
    long cutoff = Instant.now().minus(ABANDONED_AFTER).toEpochMilli();
    for (Path draft : named(DRAFT)) {
      if (draft.toFile().lastModified() < cutoff) {
        var _ = draft.toFile().delete();
      }
    }
    AtomicFiles.write(file, key + SUFFIX, contents);
  }

  /** Returns the entries, the newest first. */
  public List<Listed> list() {
    List<Listed> entries = new ArrayList<>();
    for (Path file : named(ENTRY)) {
      String key = String.valueOf(file.getFileName()).replace(SUFFIX, "");
      long bytes = file.toFile().length();
      try (EntryFile entry = new EntryFile(file)) {
        EntryFile.Index index = entry.index(key);
        entries.add(
            new Listed(
                key, bytes, index.created(), index.model(), index.selected(), index.facts(), null));
      } catch (NoSuchFileException _) {
        // Another process has cleared it since.
      } catch (IOException | RuntimeException e) {
        entries.add(new Listed(key, bytes, null, null, null, Map.of(), reason(e)));
      }
    }
    entries.sort(
        Comparator.comparing((Listed each) -> Objects.requireNonNullElse(each.created(), ""))
            .reversed());
    return entries;
  }

  /**
   * Deletes every entry and draft, and nothing else.
   *
   * @throws BadInputException if one cannot be deleted
   */
  public Cleared clear() {
    int entries = 0;
    long bytes = 0;
    for (Pattern kind : List.of(ENTRY, DRAFT)) {
      for (Path file : named(kind)) {
        long size = file.toFile().length();
        try {
          if (Files.deleteIfExists(file)) {
            entries += kind.equals(ENTRY) ? 1 : 0;
            bytes += size;
          }
        } catch (IOException e) {
          throw new BadInputException("cannot delete " + file + ": " + reason(e), e);
        }
      }
    }
    return new Cleared(entries, bytes);
  }

  private List<Path> named(Pattern pattern) {
    try (Stream<Path> all = Files.list(path)) {
      return all.filter(file -> pattern.matcher(String.valueOf(file.getFileName())).matches())
          .filter(file -> Files.isRegularFile(file, NOFOLLOW_LINKS))
          .sorted()
          .toList();
    } catch (NoSuchFileException _) {
      return List.of();
    } catch (IOException e) {
      throw new BadInputException("cannot read the cache " + path + ": " + reason(e), e);
    }
  }

  static String reason(Exception failure) {
    return failure instanceof IOException io
        ? UserFiles.reason(io)
        : Objects.requireNonNullElse(failure.getMessage(), failure.toString());
  }
}
