package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Offsets in one arena, such that buffers share space only if they are never alive together.
 *
 * <p>The model's inputs and outputs get a place too, for calls that copy them from and to the host:
 * an input is alive from the start and an output until the end.
 */
public record MemoryPlan(Map<Buffer, Long> offsets, long bytes) {
  private static final long ALIGNMENT = 256;

  record Life(Buffer buffer, int first, int last) {}

  /** Rounds a size up, so that what follows starts where any library likes it. */
  public static long aligned(long bytes) {
    return Math.ceilDiv(bytes, ALIGNMENT) * ALIGNMENT;
  }

  /** Whether a buffer belongs in an arena, as it does unless it outlasts a call. */
  public static boolean places(Buffer buffer) {
    return buffer instanceof Buffer.Edge || buffer instanceof Buffer.Temporary;
  }

  /** Places the largest buffers first, each in the lowest gap that stays free for all its life. */
  public static MemoryPlan of(List<Launch> launches) {
    return of(launches, Buffer::bytes);
  }

  static MemoryPlan of(List<Launch> launches, ToLongFunction<Buffer> bytes) {
    List<Life> lives = lives(launches);
    lives.sort(Comparator.comparingLong(life -> -bytes.applyAsLong(life.buffer)));
    Occupancy arena = new Occupancy(0, launches.size());
    Map<Buffer, Long> offsets = new HashMap<>();
    long total = 0;
    for (Life life : lives) {
      long size = aligned(bytes.applyAsLong(life.buffer));
      long start = arena.take(life.first, life.last, size);
      offsets.put(life.buffer, start);
      total = Math.max(total, start + size);
    }
    return new MemoryPlan(offsets, total);
  }

  static List<Life> lives(List<Launch> launches) {
    Map<Buffer, Life> lives = new LinkedHashMap<>();
    for (int time = 0; time < launches.size(); time++) {
      for (View view : launches.get(time).operands()) {
        Buffer buffer = view.buffer();
        if (places(buffer)) {
          boolean input = buffer instanceof Buffer.Edge edge && edge.isInput();
          boolean output = view.isEdge() && !input;
          Life use = new Life(buffer, input ? 0 : time, output ? launches.size() : time);
          lives.merge(buffer, use, (earlier, now) -> new Life(buffer, earlier.first, now.last));
        }
      }
    }
    return new ArrayList<>(lives.values());
  }

  public long offset(Buffer buffer) {
    Long offset = offsets.get(buffer);
    if (offset == null) {
      throw new IllegalArgumentException("no launch uses " + buffer);
    }
    return offset;
  }
}
