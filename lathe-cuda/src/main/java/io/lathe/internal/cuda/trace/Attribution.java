package io.lathe.internal.cuda.trace;

import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.driver.CuptiActivity;
import io.lathe.internal.trace.Timeline;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;

/**
 * Divides what the GPU did in a call among a program's steps, which are numbered as {@link
 * GpuSteps} lists them. A library's step may run any number of kernels, so each step has first been
 * watched alone.
 *
 * @param alone the names of what each step ran then
 */
record Attribution(List<List<String>> alone) {
  /** Returns nothing if records are missing, or if something else has used the GPU meanwhile. */
  Optional<Timeline.Call> of(Cupti.Window window) {
    List<CuptiActivity> all = window.activities();
    List<String> ran =
        all.stream()
            .filter(each -> each.kind() == CuptiActivity.Kind.WORK)
            .map(CuptiActivity::name)
            .toList();
    if (!ran.equals(alone.stream().flatMap(List::stream).toList())
        || all.stream().anyMatch(each -> each.start() == 0 || each.end() < each.start())) {
      return Optional.empty();
    }
    PrimitiveIterator.OfInt steps =
        IntStream.range(0, alone.size())
            .flatMap(step -> IntStream.range(0, alone.get(step).size()).map(_ -> step + 1))
            .iterator();
    // The GPU's clock is only interpolated to the host's, and may seem to be ahead of it.
    long origin = all.isEmpty() ? window.start() : Math.min(window.start(), all.getFirst().start());
    long busyUntil = origin;
    List<Timeline.Span> spans = new ArrayList<>();
    for (CuptiActivity activity : all) {
      int step =
          switch (activity.kind()) {
            case UPLOAD -> 0;
            case WORK -> steps.nextInt();
            case DOWNLOAD -> alone.size() + 1;
          };
      // A kernel that starts early waits for the one before, so the overlap is that one's time.
      long start = Math.max(activity.start(), busyUntil);
      busyUntil = Math.max(activity.end(), busyUntil);
      spans.add(
          new Timeline.Span(
              step, activity.name(), (start - origin) / 1e3, (busyUntil - start) / 1e3));
    }
    return Optional.of(
        new Timeline.Call((Math.max(window.end(), busyUntil) - origin) / 1e3, spans));
  }
}
