package io.lathe.internal.hub;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Lets one thread of one process at a time change a cached repository. */
final class RepositoryLock {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final String WAITING = "Waiting for another download of ";

  /** A file's lock belongs to the whole process, and is lost if any thread closes that file. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  @FunctionalInterface
  interface Change<T> {
    T make() throws IOException;
  }

  private RepositoryLock() {}

  static <T> T holding(CachedRepository cached, Progress progress, Change<T> change)
      throws IOException {
    Path folder = Files.createDirectories(requireNonNull(cached.lock().getParent())).toRealPath();
    while (!HELD.add(folder)) {
      waitFor(cached, progress);
    }
    try (FileChannel channel = FileChannel.open(cached.lock(), CREATE, WRITE)) {
      while (channel.tryLock() == null) {
        waitFor(cached, progress);
      }
      return change.make();
    } finally {
      HELD.remove(folder);
    }
  }

  private static void waitFor(CachedRepository cached, Progress progress) {
    progress.step(WAITING + cached.repository(), 0, 1);
    Http.pause(POLL);
  }
}
