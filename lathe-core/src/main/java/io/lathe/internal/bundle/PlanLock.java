package io.lathe.internal.bundle;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Keeps a plan's folder from being removed while any process reads it. Readers share a lock on an
 * empty file, which needs no right to write and ends with the process, and removal takes it alone.
 */
final class PlanLock {
  static final String FILE = "use.lock";

  /** Closing any channel of a file ends all of a process's locks on it, so readers share one. */
  private static final Map<Path, PlanLock> HELD = new HashMap<>();

  private final Path plan;
  private final FileChannel channel;
  private int readers;

  private PlanLock(Path plan, FileChannel channel) {
    this.plan = plan;
    this.channel = channel;
  }

  /**
   * Returns a share of the lock, to be released once.
   *
   * @param plan the folder's real path
   * @return nothing if the plan is being removed, has no such file or lies where locks do not work
   */
  static Optional<PlanLock> share(Path plan) {
    synchronized (HELD) {
      PlanLock lock = HELD.get(plan);
      if (lock == null) {
        try {
          lock = new PlanLock(plan, FileChannel.open(plan.resolve(FILE), READ));
        } catch (IOException _) {
          return Optional.empty();
        }
        if (!lock.tryShared()) {
          lock.closeChannel();
          return Optional.empty();
        }
        HELD.put(plan, lock);
      }
      lock.readers++;
      return Optional.of(lock);
    }
  }

  /** Runs {@code removal} unless the plan in a folder, given by its real path, is being read. */
  static void unlessShared(Path plan, Runnable removal) {
    synchronized (HELD) {
      if (HELD.containsKey(plan)) {
        return;
      }
      try (FileChannel channel = FileChannel.open(plan.resolve(FILE), WRITE)) {
        if (channel.tryLock() != null) {
          removal.run();
        }
      } catch (OverlappingFileLockException _) {
        // Another class loader's Lathe reads it.
      } catch (IOException _) {
        // No reader can have a lock either, so each looks afterwards whether its plan still stands.
        removal.run();
      }
    }
  }

  void release() {
    synchronized (HELD) {
      if (--readers == 0) {
        HELD.remove(plan);
        closeChannel();
      }
    }
  }

  private boolean tryShared() {
    try {
      return channel.tryLock(0, Long.MAX_VALUE, true) != null;
    } catch (IOException | OverlappingFileLockException _) {
      return false;
    }
  }

  private void closeChannel() {
    try {
      channel.close();
    } catch (IOException _) {
      // Nothing was written, and the lock ends with the descriptor.
    }
  }
}
