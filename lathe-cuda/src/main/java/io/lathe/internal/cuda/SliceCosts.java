package io.lathe.internal.cuda;

import io.lathe.internal.kernel.lower.Cut;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * What calls with one set of shapes cost, in milliseconds, and so which cuts may pay.
 *
 * <p>A step is less efficient on a slice than on the whole batch. So only as many steps are sliced
 * as it takes to hide the copies: the first ones for the upload, and the last for the download.
 */
record SliceCosts(double upload, double download, List<Timed> steps) {
  /** A step as it runs, which stands for {@code span} of the schedule's. */
  record Timed(int span, double millis) {}

  /** The most that a bus carries. */
  private static final double BYTES_PER_MILLI = 50e6;

  /** A direction with less of the bytes than this is not worth a section. */
  private static final double LEAST_SHARE = 1.0 / 8;

  /** Divides what a whole call from the host takes beyond its kernels by the bytes each way. */
  static SliceCosts of(long in, long out, double millis, List<Timed> steps) {
    double bytes = (double) (in + out);
    double copies = Math.max(millis - kernels(steps), bytes / BYTES_PER_MILLI);
    return new SliceCosts(copies * (double) in / bytes, copies * (double) out / bytes, steps);
  }

  /** Returns ever longer cuts, up to one whose sliced steps take as long as the copies. */
  List<Cut> worthTrying(int count) {
    return DoubleStream.of(1.0 / 3, 2.0 / 3, 1)
        .mapToObj(part -> cut(count, part))
        .distinct()
        .toList();
  }

  private Cut cut(int count, double part) {
    double copies = upload + download;
    double kernels = kernels(steps);
    if (part == 1 && copies >= kernels) {
      return Cut.all(count);
    }
    double share = upload / copies;
    double inward = share < LEAST_SHARE ? 0 : share > 1 - LEAST_SHARE ? 1 : share;
    double hidden = part * Math.min(copies, kernels);
    Cut cut =
        new Cut(
            count,
            lasting(steps, hidden * inward),
            lasting(steps.reversed(), hidden * (1 - inward)));
    boolean none = cut.head() + cut.tail() == 0;
    return none || cut.slicesAll(steps.stream().mapToInt(Timed::span).sum()) ? Cut.all(count) : cut;
  }

  /** Returns how many of the schedule's steps, from the first of these on, take so long. */
  private static int lasting(List<Timed> steps, double millis) {
    int span = 0;
    double left = millis;
    for (int i = 0; i < steps.size() && left > 0; i++) {
      span += steps.get(i).span;
      left -= steps.get(i).millis;
    }
    return span;
  }

  private static double kernels(List<Timed> steps) {
    return steps.stream().mapToDouble(Timed::millis).sum();
  }
}
