package io.lathe.traffic;

import io.lathe.internal.routing.CallRange;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** Counts calls by their shapes. A call with shapes that are known already takes no lock. */
final class ShapeCounts {
  /** A full table folds its rarer half into ranges, so that shapes which come late still get in. */
  static final int MAX_KINDS = 4096;

  private final Map<Map<String, Shape>, Tally> tallies = new ConcurrentHashMap<>();
  private final LongAdder calls = new LongAdder();

  /** The calls that have left the table, by their rough sizes. Guarded by this object's lock. */
  private final Map<Object, CallGroup> folded = new HashMap<>();

  /** Changed only under this object's lock, as the table's size is. */
  private volatile long freeBytes;

  private static final class Tally {
    final LongAdder calls = new LongAdder();
    final LongAdder tokens = new LongAdder();
    final LongAdder positions = new LongAdder();
    volatile Map<String, Tensor> sample = Map.of();

    void count(Collection<Tensor> masks) {
      for (Tensor mask : masks) {
        long size = mask.shape().size();
        long kept = 0;
        for (long i = 0; i < size; i++) {
          kept += mask.getDouble(i) == 0 ? 0 : 1;
        }
        positions.add(size);
        tokens.add(kept);
      }
      calls.increment();
    }

    CallGroup read(Map<String, Shape> shapes, Map<String, Tensor> values) {
      return new CallGroup(
          CallRange.of(shapes), calls.sum(), tokens.sum(), positions.sum(), values);
    }
  }

  ShapeCounts(long maxValueBytes) {
    this.freeBytes = maxValueBytes;
  }

  /** Takes over the map of shapes, and copies the values if they are wanted and there is room. */
  void add(Map<String, Shape> shapes, Map<String, Tensor> values, Collection<Tensor> masks) {
    calls.increment();
    Tally known = tallies.get(shapes);
    if (known != null && !wants(known, values)) {
      known.count(masks);
    } else {
      admit(shapes, values, masks);
    }
  }

  private boolean wants(Tally tally, Map<String, Tensor> values) {
    return freeBytes > 0
        && tally.sample.isEmpty()
        && !values.isEmpty()
        && bytes(values) <= freeBytes;
  }

  private synchronized void admit(
      Map<String, Shape> shapes, Map<String, Tensor> values, Collection<Tensor> masks) {
    if (tallies.size() >= MAX_KINDS && !tallies.containsKey(shapes)) {
      foldTheRarerHalf();
    }
    Tally tally = tallies.computeIfAbsent(shapes, _ -> new Tally());
    tally.count(masks);
    if (wants(tally, values)) {
      try {
        Map<String, Tensor> copies = new LinkedHashMap<>();
        values.forEach((name, tensor) -> copies.put(name, tensor.copy()));
        tally.sample = copies;
        freeBytes -= bytes(copies);
      } catch (OutOfMemoryError _) {
        // The caller's call has succeeded, and must not fail for the sake of a record of it.
        freeBytes = 0;
      }
    }
  }

  private synchronized void foldTheRarerHalf() {
    // The counts are read once, as they go on changing during the sort.
    List<Map.Entry<Map<String, Shape>, Long>> counts =
        tallies.entrySet().stream()
            .map(entry -> Map.entry(entry.getKey(), entry.getValue().calls.sum()))
            .sorted(Map.Entry.comparingByValue())
            .toList();
    for (var rare : counts.subList(0, counts.size() / 2)) {
      Tally gone = tallies.remove(rare.getKey());
      if (gone != null) {
        freeBytes += bytes(gone.sample);
        fold(gone.read(rare.getKey(), Map.of()));
      }
    }
  }

  /** Joins calls whose sizes are within a quarter of an octave, or if those are too many, any. */
  private void fold(CallGroup group) {
    Object key =
        folded.size() < MAX_KINDS
            ? group.coarsened(
                size -> size == 0 ? 0 : 2 + (long) (4 * Math.log((double) size) / Math.log(2)))
            : group.layout();
    if (folded.size() < 2 * MAX_KINDS || folded.containsKey(key)) {
      folded.merge(key, group, CallGroup::plus);
    }
  }

  private static long bytes(Map<String, Tensor> values) {
    long bytes = 0;
    for (Tensor tensor : values.values()) {
      bytes +=
          tensor.dataType() == DataType.STRING
              ? tensor.strings().stream().mapToLong(text -> 48 + 2L * text.length()).sum()
              : tensor.data().byteSize();
    }
    return bytes;
  }

  long calls() {
    return calls.sum();
  }

  synchronized List<CallGroup> snapshot() {
    return Stream.concat(
            tallies.entrySet().stream()
                .map(e -> e.getValue().read(e.getKey(), e.getValue().sample)),
            folded.values().stream())
        .filter(group -> group.calls() > 0)
        .toList();
  }
}
