package io.lathe.internal.trace;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Adds up the blocks of memory that are alive at each step, each from its first use to its last.
 */
public final class Liveness<K> {
  private record Life(long bytes, int first, int last) {}

  private final Map<K, Life> lives = new HashMap<>();

  public void use(K block, long bytes, int step) {
    lives.merge(
        block,
        new Life(bytes, step, step),
        (a, b) -> new Life(a.bytes, Math.min(a.first, b.first), Math.max(a.last, b.last)));
  }

  public long[] bytes(int steps) {
    long[] changes = new long[steps + 2];
    for (Life life : lives.values()) {
      changes[Math.max(life.first, 0)] += life.bytes;
      changes[Math.max(life.last + 1, 0)] -= life.bytes;
    }
    Arrays.parallelPrefix(changes, Long::sum);
    return Arrays.copyOf(changes, steps);
  }
}
