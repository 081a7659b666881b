package io.lathe.internal.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import io.lathe.internal.util.AtomicFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * One repository's folder in the Hub's cache. Names are as {@link HubName} has checked them.
 *
 * <pre>
 * models--OWNER--REPO/blobs/CHECKSUM           the contents
 *                     snapshots/COMMIT/FILE    a relative link to a blob
 *                     refs/REVISION            a commit, with no line end
 *                     .lathe/COMMIT            the default ONNX file, where names mislead
 * </pre>
 */
record CachedRepository(Path cache, String repository) {
  static final String PREFIX = "models--";

  /** Python's downloads cannot see Java's locks, so the two must not share a partial file. */
  static final String PARTIAL = ".lathe.incomplete";

  Path folder() {
    return cache.resolve(folderName());
  }

  Path blobs() {
    return folder().resolve("blobs");
  }

  Path snapshots() {
    return folder().resolve("snapshots");
  }

  Path refs() {
    return folder().resolve("refs");
  }

  Path choice(String commit) {
    return folder().resolve(".lathe").resolve(commit);
  }

  Path lock() {
    return cache.resolve(".locks").resolve(folderName()).resolve("lathe.lock");
  }

  Path file(String commit, String file) {
    return snapshots().resolve(commit).resolve(file);
  }

  private String folderName() {
    return PREFIX + repository.replace("/", "--");
  }

  Optional<String> commit(String revision) throws IOException {
    return HubName.isCommit(revision)
        ? Optional.of(revision)
        : text(refs().resolve(revision)).filter(HubName::isCommit);
  }

  void setCommit(String revision, String commit) throws IOException {
    if (!commit(revision).equals(Optional.of(commit))) {
      AtomicFiles.writeString(refs().resolve(revision), commit);
    }
  }

  /** Returns the file that the bare repository stands for, as far as the cache can tell. */
  Optional<String> model(String commit) throws IOException {
    return text(choice(commit)).map(List::of).orElse(ModelFiles.USUAL).stream()
        .filter(file -> HubName.staysInside(file) && Files.exists(file(commit, file)))
        .findFirst();
  }

  /** Notes the Hub's answer, if the cached files alone would lead to another. */
  void setModel(String commit, String file) throws IOException {
    if (!model(commit).equals(Optional.of(file).filter(_ -> Files.exists(file(commit, file))))) {
      AtomicFiles.writeString(choice(commit), file);
    }
  }

  /** Returns the blob behind a snapshot's file. Where links cannot be made, there is none. */
  Optional<Path> blobOf(Path file) throws IOException {
    if (!Files.isSymbolicLink(file)) {
      return Optional.empty();
    }
    String name = String.valueOf(Files.readSymbolicLink(file).getFileName());
    return RemoteFile.isChecksum(name) ? Optional.of(blobs().resolve(name)) : Optional.empty();
  }

  /** Makes a snapshot's file show a blob, in one step. */
  void link(Path file, Path blob) throws IOException {
    Path parent = Files.createDirectories(requireNonNull(file.getParent()));
    replace(file, blob, temporary -> Files.createSymbolicLink(temporary, parent.relativize(blob)));
  }

  /**
   * Brings a file's blob into this repository's folder. Python may have made it a link into a store
   * for all repositories, and readers of ONNX refuse external data that is so far from its model.
   */
  void gather(Path file) throws IOException {
    Optional<Path> blob = blobOf(file).filter(Files::isSymbolicLink);
    if (blob.isPresent()) {
      replace(
          blob.get(),
          blob.get(),
          temporary -> Files.createLink(temporary, blob.get().toRealPath()));
    }
  }

  private interface Linker {
    void linkAt(Path temporary) throws IOException;
  }

  /** Puts a link to a blob in a file's place, or a copy of it where no link can be made. */
  private void replace(Path file, Path blob, Linker linker) throws IOException {
    Path temporary = blobs().resolve(UUID.randomUUID() + PARTIAL);
    try {
      try {
        linker.linkAt(temporary);
      } catch (FileSystemException | UnsupportedOperationException _) {
        Files.copy(blob, temporary);
      }
      Files.move(temporary, file, ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(temporary);
    }
  }

  /** Returns the files and links under a folder, by relative path, without following any link. */
  static List<String> filesIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) {
      return List.of();
    }
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(path -> !Files.isDirectory(path, NOFOLLOW_LINKS))
          .map(path -> folder.relativize(path).toString().replace(File.separatorChar, '/'))
          .filter(HubName::staysInside)
          .sorted()
          .toList();
    }
  }

  private static Optional<String> text(Path file) throws IOException {
    return Files.isRegularFile(file)
        ? Optional.of(new String(Files.readAllBytes(file), UTF_8).strip())
        : Optional.empty();
  }
}
