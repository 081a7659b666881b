package io.lathe.internal.kernel.device;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Which bytes of an arena are taken when: a segment tree over time. */
final class Occupancy {
  /** A search gives up on gaps after so many rounds, which keeps the worst case near linear. */
  private static final int MAX_ROUNDS = 64;

  private final int first;
  private final int last;

  /** Taken for all of this span, and not for all of its parent's. */
  private final Ranges throughout = new Ranges();

  /** Taken in this span or one below it. */
  private final Ranges sometimes = new Ranges();

  private @Nullable List<Occupancy> halves;

  /** Covers the times from {@code first} to {@code last}, both included, as all spans here do. */
  Occupancy(int first, int last) {
    this.first = first;
    this.last = last;
  }

  /** Takes the lowest bytes that are free for a span, and returns where they start. */
  long take(int from, int to, long size) {
    if (size == 0) {
      return 0;
    }
    List<Ranges> taken = new ArrayList<>();
    collect(from, to, taken);
    long start = lowestGap(taken, size);
    mark(from, to, start, start + size);
    return start;
  }

  private static long lowestGap(List<Ranges> taken, long size) {
    long start = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
      long before = start;
      for (Ranges ranges : taken) {
        start = Math.max(start, ranges.endOfLastBefore(start + size));
      }
      if (start == before) {
        return start;
      }
    }
    return taken.stream().mapToLong(r -> r.endOfLastBefore(Long.MAX_VALUE)).max().orElse(0);
  }

  private void collect(int from, int to, List<Ranges> into) {
    if (from <= first && last <= to) {
      into.add(sometimes);
    } else if (from <= last && first <= to) {
      into.add(throughout);
      halves().forEach(half -> half.collect(from, to, into));
    }
  }

  private void mark(int from, int to, long start, long end) {
    if (from <= last && first <= to) {
      sometimes.add(start, end);
      if (from <= first && last <= to) {
        throughout.add(start, end);
      } else {
        halves().forEach(half -> half.mark(from, to, start, end));
      }
    }
  }

  private List<Occupancy> halves() {
    if (halves == null) {
      int middle = (first + last) >>> 1;
      halves = List.of(new Occupancy(first, middle), new Occupancy(middle + 1, last));
    }
    return halves;
  }

  /** Ranges of bytes, of which those that touch are joined. */
  private static final class Ranges {
    private final NavigableMap<Long, Long> ends = new TreeMap<>();

    long endOfLastBefore(long limit) {
      Map.Entry<Long, Long> range = ends.lowerEntry(limit);
      return range == null ? 0 : range.getValue();
    }

    void add(long start, long end) {
      long low = start;
      long high = end;
      Map.Entry<Long, Long> range;
      while ((range = ends.floorEntry(high)) != null && range.getValue() >= low) {
        low = Math.min(low, range.getKey());
        high = Math.max(high, range.getValue());
        ends.remove(range.getKey());
      }
      ends.put(low, high);
    }
  }
}
