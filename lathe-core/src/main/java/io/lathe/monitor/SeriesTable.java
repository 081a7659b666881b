package io.lathe.monitor;

import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.routing.CallRange;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds a call's series. Only the first call with new shapes takes a lock. */
final class SeriesTable {
  /** Bounds the memory, at 10 kB each, whatever the callers send. */
  static final int MAX_UNPLANNED = 64;

  private final int capacity;
  private final Consumer<Series> admitted;
  private final Series other = new Series(new CallRange(Map.of()), "other", null);
  private final Series[] ranged;

  /** Replaced as a whole, and only by a longer one that begins alike. */
  @SuppressWarnings("VolatileArrayField")
  private volatile Series[] known;

  SeriesTable(TunedFor tunedFor, Consumer<Series> admitted) {
    this.known =
        tunedFor.cases().stream()
            .map(each -> new Series(each.range(), each.range().toString(), each))
            .toArray(Series[]::new);
    this.ranged =
        Arrays.stream(known)
            .filter(series -> !series.exact)
            .sorted(Comparator.comparing(series -> series.range, CallRange.NARROWEST_FIRST))
            .toArray(Series[]::new);
    this.capacity = known.length + MAX_UNPLANNED;
    this.admitted = admitted;
  }

  <T> Series of(Map<String, T> inputs, Function<T, Shape> shapeOf) {
    Series[] all = known;
    Series found = find(all, inputs, shapeOf);
    return found != null ? found : all.length == capacity ? other : admit(inputs, shapeOf);
  }

  private <T> @Nullable Series find(
      Series[] all, Map<String, T> inputs, Function<T, Shape> shapeOf) {
    int hash = Series.hash(inputs, shapeOf);
    for (Series series : all) {
      if (series.hash == hash && series.exact && series.range.contains(inputs, shapeOf)) {
        return series;
      }
    }
    for (Series series : ranged) {
      if (series.range.contains(inputs, shapeOf)) {
        return series;
      }
    }
    return null;
  }

  private synchronized <T> Series admit(Map<String, T> inputs, Function<T, Shape> shapeOf) {
    Series found = find(known, inputs, shapeOf);
    if (found != null || known.length == capacity) {
      return found != null ? found : other;
    }
    Map<String, Shape> shapes = new HashMap<>();
    inputs.forEach((name, input) -> shapes.put(name, shapeOf.apply(input)));
    CallRange range = CallRange.of(shapes);
    Series series = new Series(range, range.toString(), null);
    Series[] longer = Arrays.copyOf(known, known.length + 1);
    longer[known.length] = series;
    known = longer;
    admitted.accept(series);
    return series;
  }

  long calls() {
    return other.calls.sum() + Arrays.stream(known).mapToLong(each -> each.calls.sum()).sum();
  }

  /** A series keeps its place from one reading to the next: the others come last, once full. */
  List<Snapshot.Traffic> read() {
    Series[] all = known;
    List<Snapshot.Traffic> traffic = new ArrayList<>();
    Arrays.stream(all).forEach(series -> traffic.add(series.read()));
    if (all.length == capacity && other.calls.sum() > 0) {
      traffic.add(other.read());
    }
    return List.copyOf(traffic);
  }
}
