package io.lathe.monitor;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The way to Flight Recorder. It does nothing until the recorder starts, and names nothing of
 * {@code jdk.jfr}, so that a runtime without that module only lacks the events.
 */
class Flight {
  private static final Set<Monitor> OPEN = Collections.newSetFromMap(new WeakHashMap<>());
  private static volatile Flight current = new Flight();

  /** Is initialized by the first monitor, after {@link Flight} itself. */
  private static final class Hook {
    static {
      if (ModuleLayer.boot().findModule("jdk.jfr").isPresent()) {
        FlightEvents.whenTheRecorderStarts(Flight::use);
      }
    }

    static void ensure() {}
  }

  private static void use(Flight events) {
    current = events;
  }

  static Flight current() {
    return current;
  }

  static void opened(Monitor monitor) {
    Hook.ensure();
    synchronized (OPEN) {
      OPEN.add(monitor);
    }
  }

  static void closed(Monitor monitor) {
    synchronized (OPEN) {
      OPEN.remove(monitor);
    }
  }

  static List<Monitor> open() {
    synchronized (OPEN) {
      return List.copyOf(OPEN);
    }
  }

  /** Returns what {@link #end} needs, or null if calls are not being recorded. */
  @Nullable Object begin() {
    return null;
  }

  /** The series is null for a call that failed. */
  void end(Object call, String plan, @Nullable Series series) {}

  void unplanned(String plan, Series series) {}

  void drifted(String plan, Snapshot.Drift drift) {}
}
