package io.lathe.traffic;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Counts calls by their shapes. A call with shapes that are known already takes no lock. */
final class ShapeCounts {
  /** A full table forgets its rarer half, so that shapes which come late still get in. */
  static final int MAX_KINDS = 4096;

  private final Map<Map<String, Shape>, Tally> tallies = new ConcurrentHashMap<>();
  private final LongAdder calls = new LongAdder();

  /** Changed only under this object's lock, as the table's size is. */
  private volatile long freeBytes;

  /**
   * Calls that have the same inputs, of the same shapes.
   *
   * @param sample the values of one of them, or none
   */
  record Kind(Map<String, Shape> shapes, long calls, Map<String, Tensor> sample) {
    /** Equal counts are ordered too, so that the same traffic gives the same file. */
    static final Comparator<Kind> COMMONEST_FIRST =
        Comparator.comparingLong(Kind::calls).reversed().thenComparing(Kind::text);

    String text() {
      return shapes.toString();
    }

    long elements() {
      return shapes.values().stream().mapToLong(Shape::size).sum();
    }
  }

  private static final class Tally {
    final LongAdder calls = new LongAdder();
    volatile Map<String, Tensor> sample = Map.of();
  }

  ShapeCounts(long maxValueBytes) {
    this.freeBytes = maxValueBytes;
  }

  /** Takes over the map of shapes, and copies the values if they are wanted and there is room. */
  void add(Map<String, Shape> shapes, Map<String, Tensor> values) {
    calls.increment();
    Tally known = tallies.get(shapes);
    if (known != null && !wants(known, values)) {
      known.calls.increment();
    } else {
      admit(shapes, values);
    }
  }

  private boolean wants(Tally tally, Map<String, Tensor> values) {
    return freeBytes > 0
        && tally.sample.isEmpty()
        && !values.isEmpty()
        && bytes(values) <= freeBytes;
  }

  private synchronized void admit(Map<String, Shape> shapes, Map<String, Tensor> values) {
    if (tallies.size() >= MAX_KINDS && !tallies.containsKey(shapes)) {
      forgetTheRarerHalf();
    }
    Tally tally = tallies.computeIfAbsent(shapes, _ -> new Tally());
    tally.calls.increment();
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

  private synchronized void forgetTheRarerHalf() {
    // The counts are read once, as they go on changing during the sort.
    List<Map.Entry<Map<String, Shape>, Long>> counts =
        tallies.entrySet().stream()
            .map(entry -> Map.entry(entry.getKey(), entry.getValue().calls.sum()))
            .sorted(Map.Entry.comparingByValue())
            .toList();
    for (var rare : counts.subList(0, counts.size() / 2)) {
      Tally gone = tallies.remove(rare.getKey());
      freeBytes += gone == null ? 0 : bytes(gone.sample);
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

  List<Kind> snapshot() {
    return tallies.entrySet().stream()
        .map(
            e -> new Kind(new TreeMap<>(e.getKey()), e.getValue().calls.sum(), e.getValue().sample))
        .filter(kind -> kind.calls() > 0)
        .toList();
  }
}
