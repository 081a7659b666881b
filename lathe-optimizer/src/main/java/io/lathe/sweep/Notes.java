package io.lathe.sweep;

import io.lathe.plan.Progress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Passes each notice on once, and keeps it for the result. Callers' threads may send them. */
final class Notes implements Progress {
  private final Set<String> said = new LinkedHashSet<>();
  private final Progress listener;

  Notes(Progress listener) {
    this.listener = listener;
  }

  @Override
  public void step(String work, int done, int total) {
    listener.step(work, done, total);
  }

  @Override
  public synchronized void notice(String message) {
    if (said.add(message)) {
      listener.notice(message);
    }
  }

  synchronized List<String> all() {
    return List.copyOf(said);
  }
}
