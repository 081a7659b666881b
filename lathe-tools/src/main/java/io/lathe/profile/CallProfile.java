package io.lathe.profile;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where one call of a model or bundle spends its time and memory. Times are in milliseconds, and
 * what was not measured is null. This is also what {@code lathe profile --json} prints.
 *
 * @param schema the version of the JSON form
 * @param provider whose plan ran
 * @param method how the kernels were timed
 * @param inputs the type of each input, as in {@code float32[1,3,224,224]}
 * @param kernels in the order in which they run
 * @param nodes the model's own, in its order
 * @param operators the kernels by the operator of their main node, the slowest first
 * @param passes the totals of a graph that holds its backward pass; empty for any other
 * @param timeline the traced call of median length
 * @param advice the largest gain first
 */
public record CallProfile(
    int schema,
    String provider,
    String method,
    Map<String, String> inputs,
    Totals totals,
    @Nullable Roofline roofline,
    Memory memory,
    List<Kernel> kernels,
    List<NodeTime> nodes,
    List<Group> operators,
    List<Group> passes,
    List<Span> timeline,
    List<Advice> advice,
    List<String> notes) {

  /**
   * The real call, and how much of it the kernels explain.
   *
   * @param callMs the median of {@code calls} calls from host to host, with no profiler on
   * @param callP25Ms their lower quartile
   * @param residentMs the median call on tensors that are already on the GPU
   * @param tracedCallMs the median of {@code tracedCalls} calls under the profiler
   * @param kernelsMs the sum of the kernels' medians, without the copies
   * @param copiesMs the same for the transfers between the host and the GPU
   * @param gapsMs how long the GPU idles between one kernel and the next
   * @param unexplainedMs the real call less kernels, copies and gaps; it may be negative
   * @param flops of the kernels whose count is known
   */
  public record Totals(
      int calls,
      double callMs,
      double callP25Ms,
      double callP75Ms,
      @Nullable Double residentMs,
      int tracedCalls,
      @Nullable Double tracedCallMs,
      double kernelsMs,
      @Nullable Double copiesMs,
      @Nullable Double gapsMs,
      double unexplainedMs,
      long flops,
      long bytes) {}

  /** The most that the device did in a second, in a large product and in a pass over memory. */
  public record Roofline(String machine, double flopsPerSecond, double bytesPerSecond) {}

  /**
   * The plan's memory.
   *
   * @param peakBytes the most that is alive at once, without the weights
   * @param peakKernel the index of the kernel at which that is
   * @param heldBytes all that the plan's allocator holds
   */
  public record Memory(
      @Nullable Long peakBytes,
      @Nullable Integer peakKernel,
      @Nullable Long weightBytes,
      @Nullable Long heldBytes) {}

  /**
   * One kernel, library call or copy.
   *
   * @param name the main one of its nodes, or what it does if it has none
   * @param op that node's operator, or the kernel's own if the back end has put it in
   * @param nodes the model's nodes whose work it does
   * @param module the path of the main node's module, such as {@code layer1.0.conv1}
   * @param kind {@code compute}, {@code layout}, {@code shape}, {@code copy} or {@code fallback}
   * @param pass {@code forward} or {@code backward}, in a graph that has both
   * @param ms its median
   * @param gapMs the median time for which the GPU idles before it
   * @param bytes each operand read once, and each result written once
   * @param floorMs the time that the nearer of the roofline's ceilings allows
   * @param bound which that is: {@code compute} or {@code memory}
   * @param liveBytes of the tensors that are alive while it runs, without the weights
   */
  public record Kernel(
      String name,
      String op,
      List<String> nodes,
      String module,
      String implementation,
      String kind,
      @Nullable String pass,
      double ms,
      @Nullable Double gapMs,
      @Nullable Long flops,
      @Nullable Long bytes,
      @Nullable Double floorMs,
      @Nullable String bound,
      @Nullable Long liveBytes) {}

  /**
   * One of the model's nodes. A kernel's time counts for its main node alone.
   *
   * @param ms null for a node that no kernel stands for, such as one that was folded to a constant
   * @param fusedInto the main node of the kernel that does this node's work, if that is another
   */
  public record NodeTime(
      String name, String op, String module, @Nullable Double ms, @Nullable String fusedInto) {}

  /** Some kernels together. The counts are null unless all of theirs are known. */
  public record Group(
      String name,
      int kernels,
      double ms,
      @Nullable Long flops,
      @Nullable Long bytes,
      @Nullable Double floorMs) {}

  /**
   * A stretch of the timeline.
   *
   * @param kernel an index into the kernels
   * @param function what the device ran
   */
  public record Span(int kernel, String function, double startMs, double ms) {}

  /**
   * A change that the figures speak for.
   *
   * @param gainMs what it would take off a call
   * @param measured whether the gain is the difference of two timings, and not an upper bound
   */
  public record Advice(String finding, String remedy, double gainMs, boolean measured) {}
}
