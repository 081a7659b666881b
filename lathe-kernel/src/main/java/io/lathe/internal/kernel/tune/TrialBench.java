package io.lathe.internal.kernel.tune;

import java.util.List;

/** A device on which choices are tried. */
public interface TrialBench {
  record Attempt(Problem problem, Choice choice) {}

  /** Hears of a wave's progress. One thread calls it at a time. */
  interface Observer {
    /** Whether the budget is spent, so that attempts that have not been compiled are dropped. */
    boolean isOver();

    /** Comes just before an attempt's code first runs: a crash or hang from here on is its own. */
    void starting(Attempt attempt);

    /** Comes once for each attempt that is not dropped, also for one that did not compile. */
    void finished(Attempt attempt, Trial trial);
  }

  /** Returns what decides whether times can be compared, such as the GPU's model. */
  String machine();

  /** Returns how many attempts it compiles at once. */
  int parallelism();

  /**
   * Compiles the attempts in parallel, and then checks and times them one at a time. A choice that
   * is tried again is timed again.
   */
  void run(List<Attempt> wave, Observer observer);
}
