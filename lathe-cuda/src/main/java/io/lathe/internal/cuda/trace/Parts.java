package io.lathe.internal.cuda.trace;

import io.lathe.internal.graph.Node;
import io.lathe.internal.trace.Timeline;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Joins the timelines of a model that runs partly on the GPU and partly on the CPU. */
public final class Parts {
  private Parts() {}

  /** Returns a part on the CPU as one step, with its median time in real calls. */
  public static Timeline onCpu(List<Node> nodes, double micros) {
    Timeline.Step step =
        new Timeline.Step(
            "Fallback", "ONNX Runtime on the CPU", Timeline.Kind.FALLBACK, nodes, null, null, null);
    return new Timeline(
        "parts on the CPU each as a whole, by the clock",
        false,
        List.of(step),
        List.of(),
        List.of(
            new Timeline.Call(
                micros, List.of(new Timeline.Span(0, step.implementation(), 0, micros)))));
  }

  /** Returns the parts one after the other. One with fewer calls than another repeats them. */
  public static Timeline joined(List<Timeline> parts) {
    List<Timeline.Call> calls = new ArrayList<>();
    int count = parts.stream().mapToInt(part -> part.calls().size()).max().orElse(0);
    for (int i = 0; i < count; i++) {
      List<Timeline.Span> spans = new ArrayList<>();
      double now = 0;
      int first = 0;
      for (Timeline part : parts) {
        Timeline.Call call = part.calls().get(i % part.calls().size());
        for (Timeline.Span span : call.spans()) {
          spans.add(
              new Timeline.Span(
                  first + span.step(), span.kernel(), now + span.start(), span.micros()));
        }
        now += call.micros();
        first += part.steps().size();
      }
      calls.add(new Timeline.Call(now, spans));
    }
    return new Timeline(
        parts.stream().map(Timeline::method).distinct().collect(Collectors.joining("; ")),
        parts.stream().anyMatch(Timeline::showsGaps),
        parts.stream().flatMap(part -> part.steps().stream()).toList(),
        parts.stream().flatMap(part -> part.views().stream()).toList(),
        calls);
  }
}
