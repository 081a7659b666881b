package io.lathe.tensor;

import io.lathe.error.BadInputException;

/** The sizes that one axis takes: from {@code min} to {@code max}, both included, in steps. */
public record SizeRange(long min, long max, long step) {
  /**
   * Checks the range.
   *
   * @throws BadInputException if it is negative, runs backwards, or has steps that miss its end
   */
  public SizeRange {
    if (min < 0 || max < 0) {
      throw new BadInputException("the range %s..%s has a negative size".formatted(min, max));
    }
    if (min > max) {
      throw new BadInputException(
          "the range %1$s..%2$s runs backwards: write %2$s..%1$s".formatted(min, max));
    }
    if (step < 1) {
      throw new BadInputException("the step of a range must be at least 1, not " + step);
    }
    if ((max - min) % step != 0) {
      throw new BadInputException(
          "steps of %s from %s miss %s: end the range at %s"
              .formatted(step, min, max, max - (max - min) % step));
    }
    step = min == max ? 1 : step;
  }

  /** Returns every size from one to another. */
  public static SizeRange of(long min, long max) {
    return new SizeRange(min, max, 1);
  }

  /** Whether there is only one size. */
  public boolean isExact() {
    return min == max;
  }

  /** Returns how many sizes there are. */
  public long count() {
    return (max - min) / step + 1;
  }

  public boolean contains(long size) {
    return size >= min && size <= max && (size - min) % step == 0;
  }

  /** Returns {@code 3}, {@code 8..512} or, with a step, {@code 256..1024:32}. */
  @Override
  public String toString() {
    return isExact() ? Long.toString(min) : min + ".." + max + (step == 1 ? "" : ":" + step);
  }
}
