package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.device.MemoryPlan.Life;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.template.Launch;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Places buffers whose sizes each call gives. They keep the order that a {@link MemoryPlan} gives
 * them at typical sizes, and each starts where the last of those below it, in its lifetime, ends.
 */
public final class OpenMemoryPlan {
  /** An arena of up to this size serves any smaller call. */
  private static final long SPARE_BYTES = 64 << 20;

  private final List<Buffer> buffers;

  /** For each buffer, the earlier ones that are alive at some time together with it. */
  private final int[][] below;

  private volatile Placement last;

  public OpenMemoryPlan(List<Launch> launches, Binding typical) {
    MemoryPlan plan = MemoryPlan.of(launches, typical::bytes);
    List<Life> lives = MemoryPlan.lives(launches);
    lives.sort(Comparator.comparingLong(life -> plan.offset(life.buffer())));
    this.buffers = lives.stream().map(Life::buffer).toList();
    this.below = new int[lives.size()][];
    for (int i = 0; i < below.length; i++) {
      Life own = lives.get(i);
      below[i] =
          IntStream.range(0, i)
              .filter(j -> lives.get(j).first() <= own.last() && own.first() <= lives.get(j).last())
              .toArray();
    }
    long[] bytes = buffers.stream().mapToLong(typical::bytes).toArray();
    this.last = new Placement(bytes, offsets(bytes));
  }

  public List<Buffer> buffers() {
    return buffers;
  }

  /** Where the {@link #buffers} lie in calls that need at most so many bytes for each. */
  public static final class Placement {
    private final long[] bytes;
    private final long[] offsets;
    private final long total;

    private Placement(long[] bytes, long[] offsets) {
      this.bytes = bytes;
      this.offsets = offsets;
      this.total = Arrays.stream(bytes).sum();
    }

    public long offset(int buffer) {
      return offsets[buffer];
    }

    public long arenaBytes() {
      return offsets[bytes.length];
    }

    private boolean serves(long[] needed) {
      long sum = 0;
      for (int i = 0; i < needed.length; i++) {
        if (needed[i] > bytes[i]) {
          return false;
        }
        sum += needed[i];
      }
      return total <= 2 * sum || arenaBytes() <= SPARE_BYTES;
    }
  }

  /**
   * Returns a placement for a call. That is the last one if it is large enough and not far too
   * large, since placing takes the host longer than launching the first kernels does.
   */
  public Placement place(long[] needed) {
    Placement known = last;
    if (!known.serves(needed)) {
      long[] either = known.bytes.clone();
      Arrays.setAll(either, i -> Math.max(either[i], needed[i]));
      Placement grown = new Placement(either, offsets(either));
      known = grown.serves(needed) ? grown : new Placement(needed, offsets(needed));
      last = known;
    }
    return known;
  }

  /** Returns the offset of each buffer, and last the size of the arena. */
  private long[] offsets(long[] bytes) {
    long[] offsets = new long[bytes.length + 1];
    long[] ends = new long[bytes.length];
    for (int i = 0; i < bytes.length; i++) {
      for (int j : below[i]) {
        offsets[i] = Math.max(offsets[i], ends[j]);
      }
      ends[i] = offsets[i] + MemoryPlan.aligned(bytes[i]);
      offsets[bytes.length] = Math.max(offsets[bytes.length], ends[i]);
    }
    return offsets;
  }
}
