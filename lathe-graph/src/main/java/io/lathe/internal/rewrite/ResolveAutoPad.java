package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.Window;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * States the padding that {@code auto_pad} gives a strided window over open sizes. It depends on
 * what the stride leaves over of a size, so a guard keeps that as the samples have it.
 *
 * <pre>
 * Conv[strides = 2, SAME_UPPER](x: [1, 8, n], W: [8, 8, 3])   →   Conv[pads = 0, 1], for even n
 * </pre>
 */
final class ResolveAutoPad implements Rule {
  private static final List<String> WINDOWS = List.of("Conv", "MaxPool", "AveragePool");
  private static final long MAX_STRIDE = 64;

  @Override
  public String name() {
    return "resolve-auto-pad";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    if (WINDOWS.stream().noneMatch(node::is)
        || !Window.padsToSame(node)
        || graph.sizes(node.output()).isEmpty()) {
      return Outcome.NO_MATCH;
    }
    Dims input = graph.sizes(node.input(0)).orElseThrow();
    List<Size> spatial = input.sizes().subList(2, input.rank());
    long[] strides = node.intsAttribute("strides").orElse(new long[0]);
    long stride = Arrays.stream(strides).max().orElse(1);
    if (new Dims(spatial).isFixed() || stride == 1 || stride > MAX_STRIDE) {
      return Outcome.NO_MATCH;
    }
    long[] kernel =
        node.intsAttribute("kernel_shape")
            .orElseGet(
                () ->
                    graph.sizes(node.input(1)).orElseThrow().sizes().stream()
                        .skip(2)
                        .mapToLong(Size::value)
                        .toArray());
    long[] pads = new long[2 * kernel.length];
    for (int axis = 0; axis < kernel.length; axis++) {
      List<List<Long>> byShortfall = padsByShortfall(node, kernel, strides, axis);
      int shortfall =
          byShortfall.stream().distinct().count() == 1
              ? 0
              : shortfall(spatial.get(axis), strides[axis], graph);
      if (shortfall < 0 || byShortfall.get(shortfall).getFirst() < 0) {
        return Outcome.declined("its first window starts inside the input");
      }
      pads[axis] = byShortfall.get(shortfall).getFirst();
      pads[kernel.length + axis] = byShortfall.get(shortfall).getLast();
    }
    Map<String, Attribute> attributes = new LinkedHashMap<>(node.attributes());
    attributes.keySet().removeAll(List.of("auto_pad", "ceil_mode"));
    attributes.put("pads", Attribute.ints(pads));
    graph.replace(
        node,
        List.of(new Node(node.name(), "", node.op(), node.inputs(), node.outputs(), attributes)));
    return Outcome.APPLIED;
  }

  /** Returns the pads of an axis, for each count by which its size is short of whole strides. */
  private static List<List<Long>> padsByShortfall(
      Node node, long[] kernel, long[] strides, int axis) {
    return LongStream.range(0, strides[axis])
        .mapToObj(
            shortfall -> {
              long[] input = strides.clone();
              input[axis] -= shortfall;
              Window window = Window.of(node, input, kernel);
              return List.of(window.padsBegin()[axis], window.padsEnd()[axis]);
            })
        .toList();
  }

  private static int shortfall(Size size, long stride, GraphEditor graph) {
    for (int count = 0; count < stride; count++) {
      if (graph.assume(Guard.equal(size.plus(count), size.ceilDiv(stride).times(stride)))) {
        return count;
      }
    }
    return -1;
  }
}
