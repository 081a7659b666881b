package io.lathe.internal.hub;

import static io.lathe.internal.hub.CachedRepository.filesIn;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Folders;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Lists and removes the cache's ONNX models. The rest is other programs', and stays. */
public final class HubCache {
  /**
   * A cached model.
   *
   * @param bytes its size with its external data
   * @param whole whether all of its external data is there
   */
  public record Listed(String name, String commit, long bytes, boolean whole, String path) {}

  /** The names that are gone from the cache, and the room that this made. */
  public record Removed(List<String> files, long bytes) {}

  private record Entry(String commit, String file, Path path) {}

  private final Path folder;

  public HubCache(HubSettings settings) {
    folder = settings.cache();
  }

  public Path folder() {
    return folder;
  }

  public List<Listed> list() {
    try {
      List<Listed> models = new ArrayList<>();
      for (CachedRepository cached : repositories()) {
        for (Entry entry : entries(cached)) {
          if (HubName.isOnnx(entry.file) && Files.isRegularFile(entry.path)) {
            models.add(listed(cached, entry));
          }
        }
      }
      return models;
    } catch (IOException e) {
      throw new BadInputException("cannot read " + folder + ": " + UserFiles.reason(e), e);
    }
  }

  /**
   * Removes the named file, or else every ONNX file, from the named revision, or else from all.
   * External data goes with the last model that needs it, and partial downloads go too.
   */
  public Removed remove(HubName name, Progress progress) {
    CachedRepository cached = new CachedRepository(folder, name.repository());
    try {
      Removed removed =
          Files.isDirectory(cached.folder())
              ? RepositoryLock.holding(cached, progress, () -> remove(name, cached))
              : new Removed(List.of(), 0);
      if (removed.files.isEmpty() && removed.bytes == 0) {
        throw new BadInputException(name + " is not among the models in " + folder);
      }
      return removed;
    } catch (IOException e) {
      throw new BadInputException("cannot remove " + name + ": " + UserFiles.reason(e), e);
    }
  }

  private static Removed remove(HubName name, CachedRepository cached) throws IOException {
    Optional<String> commit = cached.commit(name.revisionOrMain());
    List<Entry> all = entries(cached);
    Set<Path> doomed = new HashSet<>();
    Set<Path> needed = new HashSet<>();
    for (Entry entry : all) {
      if ((name.revision() == null || commit.equals(Optional.of(entry.commit)))
          && (name.file() == null ? HubName.isOnnx(entry.file) : entry.file.equals(name.file()))) {
        doomed.add(entry.path);
        doomed.addAll(dataOf(cached, entry));
      } else {
        needed.addAll(dataOf(cached, entry));
      }
    }
    doomed.removeAll(needed);

    List<String> names = new ArrayList<>();
    Set<Path> freed = new HashSet<>();
    Set<Path> shared = new HashSet<>();
    long bytes = 0;
    for (Entry entry : all) {
      if (doomed.contains(entry.path)) {
        cached.blobOf(entry.path).ifPresent(freed::add);
        names.add(nameOf(cached, entry));
        bytes += delete(entry.path);
      } else {
        cached.blobOf(entry.path).ifPresent(shared::add);
      }
    }
    freed.removeAll(shared);
    if (!names.isEmpty() || (name.revision() == null && name.file() == null)) {
      filesIn(cached.blobs()).stream()
          .filter(blob -> blob.endsWith(CachedRepository.PARTIAL))
          .forEach(blob -> freed.add(cached.blobs().resolve(blob)));
    }
    for (Path blob : freed) {
      bytes += delete(blob);
    }
    tidy(cached, all.stream().map(Entry::commit).distinct().toList());
    return new Removed(names, bytes);
  }

  /** Python takes a reference to a snapshot that is gone for damage. */
  private static void tidy(CachedRepository cached, List<String> commits) throws IOException {
    for (String commit : commits) {
      Path snapshot = cached.snapshots().resolve(commit);
      Folders.delete(snapshot, _ -> false);
      if (!Files.exists(snapshot)) {
        delete(cached.choice(commit));
        for (String revision : revisionsAt(cached, commit)) {
          delete(cached.refs().resolve(revision));
        }
      }
    }
    if (filesIn(cached.folder()).isEmpty()) {
      Folders.delete(cached.folder(), _ -> false);
    }
  }

  private static long delete(Path file) throws IOException {
    long bytes = Files.isRegularFile(file, NOFOLLOW_LINKS) ? Files.size(file) : 0;
    Files.deleteIfExists(file);
    return bytes;
  }

  private List<CachedRepository> repositories() throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> all = Files.list(folder)) {
      return all.map(path -> String.valueOf(path.getFileName()))
          .filter(name -> name.startsWith(CachedRepository.PREFIX))
          .map(name -> name.substring(CachedRepository.PREFIX.length()).replace("--", "/"))
          .filter(HubName::isRepository)
          .sorted()
          .map(name -> new CachedRepository(folder, name))
          .toList();
    }
  }

  private static List<Entry> entries(CachedRepository cached) throws IOException {
    return filesIn(cached.snapshots()).stream()
        .map(path -> path.split("/", 2))
        .filter(parts -> parts.length == 2 && HubName.isCommit(parts[0]))
        .map(parts -> new Entry(parts[0], parts[1], cached.file(parts[0], parts[1])))
        .toList();
  }

  private static Listed listed(CachedRepository cached, Entry entry) throws IOException {
    long bytes = Files.size(entry.path);
    boolean whole = true;
    for (Path data : dataOf(cached, entry)) {
      whole &= Files.isRegularFile(data);
      bytes += Files.isRegularFile(data) ? Files.size(data) : 0;
    }
    return new Listed(nameOf(cached, entry), entry.commit, bytes, whole, entry.path.toString());
  }

  private static List<Path> dataOf(CachedRepository cached, Entry entry) {
    try {
      return ModelFiles.dataOf(entry.file, entry.path).stream()
          .map(file -> cached.file(entry.commit, file))
          .toList();
    } catch (BadInputException _) {
      // A broken model can still be listed and removed.
      return List.of();
    }
  }

  /** Returns a name that finds this very file while offline. */
  private static String nameOf(CachedRepository cached, Entry entry) throws IOException {
    List<String> revisions = revisionsAt(cached, entry.commit);
    String revision =
        revisions.contains("main") ? null : revisions.stream().findFirst().orElse(entry.commit);
    return new HubName(cached.repository(), revision, entry.file).toString();
  }

  private static List<String> revisionsAt(CachedRepository cached, String commit)
      throws IOException {
    List<String> revisions = new ArrayList<>();
    for (String revision : filesIn(cached.refs())) {
      if (cached.commit(revision).equals(Optional.of(commit))) {
        revisions.add(revision);
      }
    }
    return revisions;
  }
}
