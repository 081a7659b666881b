package io.lathe.internal.kernel.lower;

/**
 * Which of a schedule's steps run in {@code count} slices of the batch: the first {@code head} and
 * the last {@code tail}. Those between run once, on the whole batch.
 */
public record Cut(int count, int head, int tail) {
  /** Slices every step. */
  public static Cut all(int count) {
    return new Cut(count, Integer.MAX_VALUE, 0);
  }

  public boolean slicesAll(int steps) {
    return (long) head + tail >= steps;
  }

  /** Whether the step at this position, among so many, runs in slices. */
  public boolean slices(int step, int steps) {
    return step < head || step >= steps - tail;
  }

  /** Returns words such as "4 slices of the first 9 of 60 steps". */
  public String describe(int steps) {
    if (slicesAll(steps)) {
      return count + " slices";
    }
    String first = head > 0 ? "first " + head : "";
    String last = tail > 0 ? "last " + tail : "";
    String and = head > 0 && tail > 0 ? " and the " : "";
    return "%s slices of the %s of %s steps".formatted(count, first + and + last, steps);
  }
}
