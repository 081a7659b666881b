package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/**
 * A model lowered for one set of input shapes.
 *
 * @param free nodes that only name memory in another way, and so cost nothing
 */
public record Schedule(
    SequencedMap<String, View> inputs,
    SequencedMap<String, View> outputs,
    List<Step> steps,
    List<Node> free,
    Safeguards safeguards) {

  /** Makes a part of another schedule, whose safeguards serve for it. */
  public Schedule(
      SequencedMap<String, View> inputs,
      SequencedMap<String, View> outputs,
      List<Step> steps,
      List<Node> free) {
    this(inputs, outputs, steps, free, Safeguards.NONE);
  }

  /** Returns what a schedule for these inputs is made from. */
  public static Map<String, Shape> shapes(Map<String, Tensor> inputs) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    inputs.forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    return shapes;
  }
}
