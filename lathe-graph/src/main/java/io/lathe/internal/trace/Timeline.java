package io.lathe.internal.trace;

import io.lathe.internal.graph.Node;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Calls under a profiler. Times are in microseconds.
 *
 * @param method what was run and how it was timed, in a sentence
 * @param showsGaps whether the time between two spans is the plan's own, and not the profiler's
 * @param steps in the order in which they run
 * @param views nodes of the graph that runs which need no step, since they only rename memory
 */
public record Timeline(
    String method, boolean showsGaps, List<Step> steps, List<Node> views, List<Call> calls) {
  /** What a step spends its time on. */
  public enum Kind {
    COMPUTE,
    LAYOUT,
    SHAPE,
    COPY,
    FALLBACK
  }

  /**
   * One kernel, library call or copy.
   *
   * @param nodes what it does of the graph that runs, which may be far from the user's
   * @param liveBytes of the tensors that are alive while it runs, without the weights
   */
  public record Step(
      String name,
      String implementation,
      Kind kind,
      List<Node> nodes,
      @Nullable Long flops,
      @Nullable Long bytes,
      @Nullable Long liveBytes) {}

  /** A stretch of one step, from the call's start. A library's step may have several. */
  public record Span(int step, String kernel, double start, double micros) {
    public double end() {
      return start + micros;
    }
  }

  /** One call, with its spans in order. No two of them overlap. */
  public record Call(double micros, List<Span> spans) {}
}
