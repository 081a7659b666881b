package io.lathe.internal.profile;

import io.lathe.internal.util.Json;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.Span;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * One call in the Trace Event Format, which Perfetto opens: kernels, modules, copies and memory.
 */
final class TraceFile {
  private enum Track {
    KERNELS(1),
    MODULES(2),
    COPIES(3);

    final int id;

    Track(int id) {
      this.id = id;
    }
  }

  private final List<Map<String, Object>> events = new ArrayList<>();

  /** The modules that have begun and not yet ended. */
  private final List<String> open = new ArrayList<>();

  private TraceFile() {}

  static String of(CallProfile profile) {
    TraceFile trace = new TraceFile();
    trace.add("M", "process_name", 0, Map.of("args", Map.of("name", profile.provider())));
    for (Track track : Track.values()) {
      trace.add(
          "M",
          "thread_name",
          track.id,
          Map.of("args", Map.of("name", track.name().toLowerCase(Locale.ROOT))));
    }
    long end = 0;
    for (Span span : profile.timeline()) {
      Kernel kernel = profile.kernels().get(span.kernel());
      // Whole nanoseconds, so that rounding cannot make neighbours overlap.
      long start = Math.max(Math.round(span.startMs() * 1e6), end);
      trace.enter(
          Stream.concat(Stream.ofNullable(kernel.pass()), FlameGraph.modules(kernel).stream())
              .toList(),
          end,
          start);
      end = Math.max(Math.round((span.startMs() + span.ms()) * 1e6), start);
      trace.add(
          "X",
          kernel.name(),
          (kernel.kind().equals("copy") ? Track.COPIES : Track.KERNELS).id,
          Map.of(
              "cat",
              kernel.kind(),
              "ts",
              micros(start),
              "dur",
              micros(end - start),
              "args",
              details(kernel, span)));
      Long live = kernel.liveBytes();
      if (live != null) {
        trace.add(
            "C", "memory", 0, Map.of("ts", micros(start), "args", Map.of("live bytes", live)));
      }
    }
    trace.enter(List.of(), end, end);
    return Json.write(Map.of("traceEvents", trace.events));
  }

  /** Ends the modules that a kernel is not in, and begins those that it is. */
  private void enter(List<String> path, long lastEnd, long start) {
    int kept = 0;
    while (kept < Math.min(path.size(), open.size()) && open.get(kept).equals(path.get(kept))) {
      kept++;
    }
    while (open.size() > kept) {
      add("E", open.removeLast(), Track.MODULES.id, Map.of("ts", micros(lastEnd)));
    }
    for (String name : path.subList(kept, path.size())) {
      open.add(name);
      add("B", name, Track.MODULES.id, Map.of("ts", micros(start)));
    }
  }

  private static Map<String, Object> details(Kernel kernel, Span span) {
    Map<String, Object> details =
        new TreeMap<>(
            Map.of(
                "op",
                kernel.op(),
                "module",
                kernel.module(),
                "nodes",
                kernel.nodes(),
                "implementation",
                kernel.implementation(),
                "function",
                span.function()));
    Optional.ofNullable(kernel.flops()).ifPresent(flops -> details.put("flops", flops));
    Optional.ofNullable(kernel.bytes()).ifPresent(bytes -> details.put("bytes", bytes));
    return details;
  }

  private void add(String phase, String name, int thread, Map<String, Object> rest) {
    Map<String, Object> event = new TreeMap<>(rest);
    event.putAll(Map.of("ph", phase, "name", name, "pid", 1, "tid", thread));
    events.add(event);
  }

  private static BigDecimal micros(long nanos) {
    return BigDecimal.valueOf(nanos, 3);
  }
}
