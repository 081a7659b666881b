package io.lathe.internal.bundle;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Lets one save at a time do its renames, so that a plan ends up beside its own reports. */
final class SaveLock {
  interface Renames {
    void run() throws IOException;
  }

  private SaveLock() {}

  /** Holds a lock on a file that exists only meanwhile. */
  static synchronized void holding(Path file, Renames renames) throws IOException {
    while (true) {
      try (FileChannel channel = FileChannel.open(file, CREATE, WRITE)) {
        lock(channel);
        // A byte tells those who were waiting that this file has been deleted.
        if (channel.size() == 0) {
          try {
            renames.run();
            return;
          } finally {
            release(file, channel);
          }
        }
      }
    }
  }

  private static void lock(FileChannel channel) {
    try {
      var _ = channel.lock();
    } catch (IOException | OverlappingFileLockException _) {
      // Where locks do not work, the plan is still whole, and opening points out a wrong report.
    }
  }

  private static void release(Path file, FileChannel channel) {
    try {
      Files.delete(file);
      channel.write(ByteBuffer.allocate(1));
    } catch (IOException _) {
      // It must not hide the outcome of saving.
    }
  }
}
