package io.lathe.internal.worker;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.lathe.internal.util.Folders;
import io.lathe.internal.util.TempFolder;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/**
 * A private temporary folder that does not outlast this process.
 *
 * <p>A shutdown hook removes it at an exit or Ctrl-C. For a kill, a small shell waits for its input
 * to end. Should that be killed too, the next workspace removes those whose lock nobody holds.
 */
public final class Workspace implements AutoCloseable {
  private static final String PREFIX = "lathe-work-";
  private static final String OWN_PREFIX = PREFIX + ProcessHandle.current().pid() + "-";
  private static final String LOCK = "lock";

  /**
   * It also sends the signals that Java cannot. A stopped worker would never see its parent die, so
   * it is killed here. The second removal takes what a dying worker still wrote.
   */
  private static final String JANITOR =
      """
      trap '' INT TERM HUP QUIT
      while read -r signal pid; do
        kill -s "$signal" "$pid"
        if [ "$signal" = STOP ]; then eval "stopped_$pid=$pid"; all="$all $pid"; else unset "stopped_$pid"; fi
      done
      for pid in $all; do eval "kill -s KILL \\$stopped_$pid"; done
      rm -rf -- "$1"; sleep 1; rm -rf -- "$1"
      """;

  private final Path folder;
  private final FileChannel lock;
  private final Optional<Process> janitor;
  private final Thread hook;

  public Workspace() throws IOException {
    folder = Files.createTempDirectory(TempFolder.path(), OWN_PREFIX).toAbsolutePath();
    janitor = startJanitor(folder);
    Path unnamed = folder.resolve(LOCK + ".new");
    lock = FileChannel.open(unnamed, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    try {
      var _ = lock.lock();
      // Named only once it is held, so that no other process takes the folder for abandoned.
      Files.move(unnamed, folder.resolve(LOCK));
    } catch (IOException _) {
      // Some file systems have no locks, and their folders are never swept.
    }
    Path doomed = folder;
    hook = new Thread(() -> Folders.delete(doomed, _ -> true), "lathe-workspace");
    Runtime.getRuntime().addShutdownHook(hook);
    sweep(folder);
  }

  public Path folder() {
    return folder;
  }

  /** Stops or continues a process, and returns false on a system where that cannot be done. */
  synchronized boolean suspend(long pid, boolean stopped) {
    if (janitor.isEmpty()) {
      return false;
    }
    try {
      var orders = janitor.get().getOutputStream();
      orders.write(((stopped ? "STOP " : "CONT ") + pid + "\n").getBytes(US_ASCII));
      orders.flush();
      return true;
    } catch (IOException _) {
      return false;
    }
  }

  @Override
  public void close() {
    try {
      lock.close();
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IOException | IllegalStateException _) {
      // The JVM is exiting, and the hook does the same as this.
      return;
    } finally {
      Folders.delete(folder, _ -> true);
    }
    janitor.ifPresent(shell -> shell.destroyForcibly().onExit().join());
  }

  private static Optional<Process> startJanitor(Path folder) {
    try {
      return Optional.of(
          new ProcessBuilder("/bin/sh", "-c", JANITOR, "lathe-janitor", folder.toString())
              .directory(new File("/"))
              .redirectOutput(Redirect.DISCARD)
              .redirectError(Redirect.DISCARD)
              .start());
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private static void sweep(Path own) {
    try (DirectoryStream<Path> all =
        Files.newDirectoryStream(own.resolveSibling(""), PREFIX + "*")) {
      for (Path other : all) {
        // Closing a second channel to one of this process's files would release its lock.
        if (!other.getFileName().toString().startsWith(OWN_PREFIX) && isAbandoned(other, own)) {
          Folders.delete(other, _ -> true);
        }
      }
    } catch (IOException _) {
      // What stays costs only space.
    }
  }

  private static boolean isAbandoned(Path other, Path own) {
    try {
      if (!Files.getOwner(other, LinkOption.NOFOLLOW_LINKS).equals(Files.getOwner(own))) {
        return false;
      }
      try (FileChannel channel = FileChannel.open(other.resolve(LOCK), StandardOpenOption.WRITE)) {
        return channel.tryLock() != null;
      }
    } catch (IOException | OverlappingFileLockException _) {
      return false;
    }
  }
}
