package io.lathe.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.Map;
import java.util.SequencedMap;
import java.util.UUID;

/** Writes a file so that a reader, or a crash, finds either the old contents or the new. */
public final class AtomicFiles {
  private AtomicFiles() {}

  /** Produces a file's contents. */
  @FunctionalInterface
  public interface Contents {
    /** Writes everything to {@code out}, which it may close or leave open. */
    void writeTo(OutputStream out) throws IOException;
  }

  public static void writeString(Path file, String text) {
    write(file, text.getBytes(UTF_8));
  }

  public static void write(Path file, byte[] bytes) {
    write(file, out -> out.write(bytes));
  }

  /**
   * Writes a temporary sibling and renames it, making folders as needed. A file that is replaced
   * keeps its permissions, and a symbolic link is written through.
   *
   * @throws BadInputException if the file cannot be written; what was there is then untouched
   */
  public static void write(Path file, Contents contents) {
    write(file, ".lathe", contents);
  }

  /** Does the same by way of a temporary file named {@code PREFIX-UUID.tmp}. */
  public static void write(Path file, String prefix, Contents contents) {
    try {
      boolean replacing = Files.exists(file);
      if (replacing && !Files.isRegularFile(file)) {
        String kind = Files.isDirectory(file) ? "a folder" : "not a regular file";
        throw new BadInputException("cannot write " + file + ": it is " + kind);
      }
      Path target = replacing ? file.toRealPath() : file.toAbsolutePath();
      Path temporary = target.resolveSibling(prefix + "-" + UUID.randomUUID() + ".tmp");
      Files.createDirectories(temporary.resolveSibling(""));
      try {
        Files.createFile(temporary);
        fill(temporary, contents);
        var permissions = Files.getFileAttributeView(target, PosixFileAttributeView.class);
        if (replacing && permissions != null) {
          Files.setPosixFilePermissions(temporary, permissions.readAttributes().permissions());
        }
        Files.move(temporary, target, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(temporary);
      }
    } catch (IOException e) {
      throw UserFiles.cannotWrite(file, e);
    }
  }

  /**
   * Puts all files on the disk before it renames any, in order, so that a full disk leaves the
   * folder as it was. Whatever has one of the names is replaced, even a symbolic link.
   */
  public static void writeAll(Path folder, SequencedMap<String, Contents> files)
      throws IOException {
    Files.createDirectories(folder);
    Path staging = Files.createDirectory(folder.resolve(".lathe-" + UUID.randomUUID() + ".tmp"));
    try {
      for (Map.Entry<String, Contents> file : files.entrySet()) {
        fill(Files.createFile(staging.resolve(file.getKey())), file.getValue());
      }
      for (String name : files.keySet()) {
        Files.move(staging.resolve(name), folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      }
    } finally {
      for (String name : files.keySet()) {
        Files.deleteIfExists(staging.resolve(name));
      }
      Files.delete(staging);
    }
  }

  private static void fill(Path file, Contents contents) throws IOException {
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      OutputStream out =
          new BufferedOutputStream(Channels.newOutputStream(channel)) {
            // Leaves the channel open, for it has yet to be forced to the disk.
            @Override
            public void close() throws IOException {
              flush();
            }
          };
      contents.writeTo(out);
      out.flush();
      channel.force(false);
    }
  }
}
