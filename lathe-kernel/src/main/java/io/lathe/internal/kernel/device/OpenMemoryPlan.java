package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.device.MemoryPlan.Life;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.template.Launch;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Places buffers whose sizes each call gives. They keep the order that a {@link MemoryPlan} gives
 * them at typical sizes, and each starts where the last of those below it, in its lifetime, ends.
 */
public final class OpenMemoryPlan {
  private final List<Buffer> buffers;

  /** For each buffer, the earlier ones that are alive at some time together with it. */
  private final int[][] below;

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
  }

  public List<Buffer> buffers() {
    return buffers;
  }

  /** Returns the offset of each of the {@link #buffers}, and last the size of the arena. */
  public long[] offsets(long[] bytes) {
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
