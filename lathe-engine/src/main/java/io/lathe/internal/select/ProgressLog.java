package io.lathe.internal.select;

import io.lathe.plan.Progress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Passes progress on, and keeps each notice and warning, once, for the report. */
public final class ProgressLog implements Progress {
  private final Progress listener;
  private final Set<String> notes = new LinkedHashSet<>();
  private final Set<String> warnings = new LinkedHashSet<>();

  public ProgressLog(Progress listener) {
    this.listener = listener;
  }

  @Override
  public void step(String work, int done, int total) {
    listener.step(work, done, total);
  }

  @Override
  public synchronized void notice(String message) {
    if (notes.add(message)) {
      listener.notice(message);
    }
  }

  synchronized void warn(String message) {
    if (warnings.add(message)) {
      listener.notice("warning: " + message);
    }
  }

  public synchronized List<String> notes() {
    return List.copyOf(notes);
  }

  synchronized List<String> warnings() {
    return List.copyOf(warnings);
  }
}
