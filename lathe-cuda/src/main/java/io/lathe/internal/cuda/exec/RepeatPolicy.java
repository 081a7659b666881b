package io.lathe.internal.cuda.exec;

import java.lang.System.Logger.Level;

/**
 * Counts the calls that left a plan's range, and says when its wide form should serve from the
 * start. A repeated call costs both forms, so that pays only if most calls are repeated.
 */
final class RepeatPolicy {
  private static final int WINDOW = 16;
  private static final int TOO_MANY = 12;

  /** While the wide form serves, one call in this many tries the narrow one, to find a way back. */
  private static final int RETRY_EVERY = 32;

  /** A bit for each of the last calls that the narrow form tried, set if it was repeated. */
  private volatile int history;

  private volatile boolean queuesWide;
  private volatile long repeated;
  private long skipped;

  /** Whether the next call from the host starts in the wide form. */
  boolean startsWide() {
    return isWide() && skipNarrow();
  }

  /** Whether calls on device tensors use the wide form. None can be repeated, so this is final. */
  boolean queuesWide() {
    return queuesWide || isWide();
  }

  void fitted() {
    if (history != 0) {
      record(0);
    }
  }

  synchronized void repeated() {
    repeated++;
    boolean before = isWide();
    record(1);
    if (!before && isWide()) {
      System.getLogger(RepeatPolicy.class.getName())
          .log(
              Level.WARNING,
              "most calls leave FP16's range, so the plan now runs in FP32 and TF32: optimize it"
                  + " again with such inputs as samples");
    }
  }

  void failedWhileQueued() {
    queuesWide = true;
  }

  void reset() {
    queuesWide = false;
  }

  long repeatedCalls() {
    return repeated;
  }

  private boolean isWide() {
    return Integer.bitCount(history) >= TOO_MANY;
  }

  private synchronized boolean skipNarrow() {
    return ++skipped % RETRY_EVERY != 0;
  }

  private synchronized void record(int bit) {
    history = (history << 1 | bit) & ((1 << WINDOW) - 1);
  }
}
