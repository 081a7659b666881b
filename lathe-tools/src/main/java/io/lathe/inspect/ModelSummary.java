package io.lathe.inspect;

import io.lathe.internal.util.Json;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a model holds, counted and not run. For a bundle, that is the model that it stores.
 *
 * @param producer the program that wrote the file, or empty
 * @param opsets the version of each domain of operators
 * @param shapes the input shapes for which FLOPs are counted
 * @param nodes with those in the bodies of If, Loop and Scan
 * @param parameters the elements of the constants that nodes read, but for scalars and those of
 *     int64, bool or string
 * @param flops two for a multiply-add and one for another function, without the uncounted nodes
 * @param uncountedNodes those whose operator has no rule, or whose shapes are not known
 * @param operators those with the most FLOPs first
 * @param bundle null for a model's file
 * @param notes what was assumed, and what could not be shown
 */
public record ModelSummary(
    String name,
    String producer,
    long irVersion,
    Map<String, Integer> opsets,
    List<Value> inputs,
    List<Value> outputs,
    Map<String, List<Long>> shapes,
    int nodes,
    long parameters,
    long parameterBytes,
    Map<String, Long> parametersByType,
    long flops,
    int uncountedNodes,
    List<Operator> operators,
    @Nullable BundleFacts bundle,
    List<String> notes) {

  /** An input or output, with its type as in {@code float32[batch,3,224,224]}. */
  public record Value(String name, String type, boolean optional) {}

  /** The nodes of one operator, whose name has its domain unless that is the standard one. */
  public record Operator(String op, int nodes, long parameters, long flops, int uncountedNodes) {}

  /** A bundle's plan. What only its report tells is null without that. */
  public record BundleFacts(
      String provider,
      @Nullable String device,
      @Nullable String precision,
      @Nullable Double meanMs,
      @Nullable Integer originalNodes) {}

  /** Returns what {@code lathe inspect --json} prints. */
  public String json() {
    return Json.write(this);
  }

  /** Returns what {@code lathe inspect} prints. */
  @Override
  public String toString() {
    return SummaryText.of(this);
  }
}
