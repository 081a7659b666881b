package io.lathe.internal.worker;

import java.io.IOException;
import java.io.Reader;
import java.time.Duration;
import java.util.List;

/** Drains what a worker prints into the debug log, and keeps the end of it. */
final class WorkerOutput {
  private static final System.Logger LOG = System.getLogger(WorkerOutput.class.getName());
  private static final int KEPT = 4096;

  private final StringBuilder tail = new StringBuilder();
  private final Thread drain;

  WorkerOutput(String name, Process process) {
    drain = Thread.ofPlatform().daemon().name("lathe-output").unstarted(() -> drain(name, process));
    drain.start();
  }

  private void drain(String name, Process process) {
    char[] buffer = new char[KEPT];
    try (Reader printed = process.inputReader()) {
      for (int count = printed.read(buffer); count >= 0; count = printed.read(buffer)) {
        String text = new String(buffer, 0, count);
        LOG.log(System.Logger.Level.DEBUG, () -> name + " printed: " + text);
        synchronized (tail) {
          tail.append(text).delete(0, Math.max(tail.length() - KEPT, 0));
        }
      }
    } catch (IOException _) {
      // Killing a process closes its streams.
    }
  }

  /** Returns the last lines of a process that has ended. */
  List<String> lastLines() {
    try {
      var _ = drain.join(Duration.ofSeconds(1));
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    synchronized (tail) {
      return tail.toString().lines().map(String::strip).filter(line -> !line.isEmpty()).toList();
    }
  }
}
