package io.lathe.internal.util;

/** Times one piece of work by the wall clock. */
public final class Stopwatch {
  private Stopwatch() {}

  public static double millis(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e6;
  }
}
