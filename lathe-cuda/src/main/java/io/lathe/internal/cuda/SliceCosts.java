package io.lathe.internal.cuda;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;

/** What calls with one set of shapes cost, in milliseconds, and so which slices may pay. */
record SliceCosts(double upload, double kernels, double download, int launches) {
  /** Through the host's copy and the bus together. */
  private static final double BYTES_PER_MILLI = 30e6;

  /** What one more launch costs, with its partly filled last wave. */
  private static final double LAUNCH_MILLIS = 0.003;

  /** The model is rough, so it only rules out what it expects to lose by more than this. */
  private static final double WORTH_BUILDING = 1.05;

  /** Divides the time of a whole call from the host by the bytes that go in and come out. */
  static SliceCosts of(long in, long out, double millis, int launches) {
    double upload = (double) in / BYTES_PER_MILLI;
    double download = (double) out / BYTES_PER_MILLI;
    return new SliceCosts(upload, Math.max(millis - upload - download, 0), download, launches);
  }

  /** Each slice passes the three stages; after the first, the slowest stage sets the pace. */
  double inSlices(int count) {
    double all = kernels + (count - 1) * launches * LAUNCH_MILLIS;
    double slowest = Math.max(all, Math.max(upload, download));
    return (upload + all + download + (count - 1) * slowest) / count;
  }

  /**
   * Returns the count that promises most, and then ever fewer by halves. A kernel that was chosen
   * for the whole batch may take as long on a small slice, so the promise errs towards too many.
   */
  List<Integer> worthTrying(List<Integer> possible) {
    NavigableSet<Integer> counts = new TreeSet<>(possible);
    counts.removeIf(count -> inSlices(count) > WORTH_BUILDING * inSlices(1));
    List<Integer> tried = new ArrayList<>();
    Integer next = counts.stream().min(Comparator.comparingDouble(this::inSlices)).orElse(null);
    for (; next != null; next = counts.floor(next / 2)) {
      tried.add(next);
    }
    return tried;
  }
}
