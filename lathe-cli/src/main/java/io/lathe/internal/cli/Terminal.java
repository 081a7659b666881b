package io.lathe.internal.cli;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.text.Table;
import io.lathe.plan.Progress;
import java.io.PrintWriter;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Results on standard output; progress and notices on standard error. Progress is one line that is
 * redrawn on a terminal, and in a log a line for each piece of work.
 */
final class Terminal implements Progress {
  private static final String CLEAR_LINE = "\r\033[K";
  private static final int LINE_WIDTH = 79;
  private static final Duration REDRAW = Duration.ofMillis(250);
  private static final Duration LOG_AGAIN = Duration.ofSeconds(15);

  private final PrintWriter out;
  private final PrintWriter err;
  private final boolean live;
  private final long start = System.nanoTime();
  private final Set<String> logged = new HashSet<>();
  private long loggedAt;
  private String status = "";
  private boolean ticking;

  Terminal(PrintWriter out, PrintWriter err, boolean live) {
    this.out = out;
    this.err = err;
    this.live = live;
  }

  /** Asks the C library, since Java's console speaks only for standard input and output. */
  static boolean isStandardErrorLive() {
    if (System.getenv().getOrDefault("TERM", "dumb").equals("dumb")) {
      return false;
    }
    try {
      Linker linker = Linker.nativeLinker();
      var isatty =
          linker.downcallHandle(
              linker.defaultLookup().findOrThrow("isatty"),
              FunctionDescriptor.of(JAVA_INT, JAVA_INT));
      return (int) isatty.invokeExact(2) == 1;
    } catch (Throwable _) {
      return false;
    }
  }

  PrintWriter out() {
    return out;
  }

  PrintWriter err() {
    return err;
  }

  @Override
  public synchronized void step(String work, int done, int total) {
    String text =
        Table.printable(work) + (done > 0 && total > 1 ? " " + 100L * done / total + "%" : "");
    if (live) {
      boolean changed = !status.startsWith(work);
      status = text;
      if (changed) {
        redraw();
      }
      if (!ticking) {
        ticking = true;
        Thread.ofPlatform().daemon().name("lathe-progress").start(this::tick);
      }
    } else if (logged.add(work) || System.nanoTime() - loggedAt > LOG_AGAIN.toNanos()) {
      loggedAt = System.nanoTime();
      err.println(stamped(text));
    }
  }

  @Override
  public synchronized void notice(String message) {
    clear();
    err.println(
        message.lines().map(Table::printable).collect(Collectors.joining("\n", "lathe: ", "")));
  }

  /** Prints a command's result, whose lines are all ended. */
  synchronized void result(String text) {
    clear();
    out.print(text);
    out.flush();
  }

  /** Keeps the seconds counting through steps that report nothing for long. */
  private void tick() {
    try {
      while (true) {
        Thread.sleep(REDRAW);
        redraw();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void redraw() {
    if (!status.isEmpty()) {
      String line = stamped(status);
      err.print(CLEAR_LINE + line.substring(0, Math.min(line.length(), LINE_WIDTH)));
      err.flush();
    }
  }

  private void clear() {
    if (!status.isEmpty()) {
      status = "";
      err.print(CLEAR_LINE);
      err.flush();
    }
  }

  private String stamped(String text) {
    return "[%3s s] %s".formatted(Duration.ofNanos(System.nanoTime() - start).toSeconds(), text);
  }
}
