package io.lathe.internal.ops;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The geometry of a Conv, MaxPool, AveragePool or LpPool over its spatial axes, with {@code
 * auto_pad} and {@code ceil_mode} resolved as ONNX Runtime resolves them.
 *
 * <p>Along an axis, output {@code o} reads the inputs {@code o * stride - padBegin + k * dilation}.
 * Under {@code ceil_mode} the last window may reach past {@code padEnd}. Under {@code auto_pad}, a
 * stride that exceeds the kernel by two or more can make {@code padBegin} negative.
 */
public final class Window {
  private final List<Axis> axes;

  private record Axis(
      long kernel, long stride, long dilation, long padBegin, long padEnd, long output) {}

  private Window(List<Axis> axes) {
    this.axes = axes;
  }

  /**
   * Resolves a node's window.
   *
   * @throws BadInputException if the node's attributes are invalid
   * @throws UnsupportedModelException if the window is larger than the padded input
   */
  public static Window of(Node node, long[] inputSpatial, long[] kernel) {
    if (inputSpatial.length != kernel.length) {
      throw new BadInputException(
          "%s has the kernel %s for an input of %s"
              .formatted(node, Arrays.toString(kernel), Arrays.toString(inputSpatial)));
    }
    List<Axis> axes = new ArrayList<>();
    for (int axis = 0; axis < kernel.length; axis++) {
      axes.add(resolve(node, kernel, axis, inputSpatial[axis]));
    }
    return new Window(axes);
  }

  /** Returns the output size along one axis, whatever the sizes of the others. */
  static Size outputSize(Node node, long[] kernels, int axis, Size input) {
    long stride = perAxis(node, "strides", kernels.length, 1)[axis];
    long extent = extent(node, kernels, axis);
    boolean ceil = node.intAttribute("ceil_mode", 0) != 0;
    if (padsToSame(node)) {
      Size slack = Size.of(covered(node, kernels, axis) - extent);
      return input.ceilDiv(stride).plus(ceil ? slack.ceilDiv(stride) : slack.floorDiv(stride));
    }
    long[] pads = statedPads(node, kernels.length);
    long slack = pads[axis] + pads[kernels.length + axis] - extent;
    // Under ceil_mode, the last window is dropped if it would start in the trailing padding.
    return ceil
        ? input.plus(Math.clamp(pads[axis], slack, slack + stride)).ceilDiv(stride)
        : input.plus(slack).floorDiv(stride).plus(1);
  }

  /** Whether the padding follows from the size of the input. */
  public static boolean padsToSame(Node node) {
    return List.of("SAME_UPPER", "SAME_LOWER").contains(node.textAttribute("auto_pad", ""));
  }

  private static long[] statedPads(Node node, int rank) {
    String autoPad = node.textAttribute("auto_pad", "NOTSET");
    return switch (autoPad) {
      case "NOTSET", "" -> perAxis(node, "pads", 2 * rank, 0);
      case "VALID" -> new long[2 * rank];
      default -> throw new BadInputException(node + " has the auto_pad '" + autoPad + "'");
    };
  }

  private static long extent(Node node, long[] kernels, int axis) {
    if (kernels[axis] < 1) {
      throw new BadInputException(node + " has the kernel " + Arrays.toString(kernels));
    }
    return (kernels[axis] - 1) * perAxis(node, "dilations", kernels.length, 1)[axis] + 1;
  }

  /** Unlike the specification, ONNX Runtime pads a pool as if it were not dilated. */
  private static long covered(Node node, long[] kernels, int axis) {
    return node.op().endsWith("Pool") ? kernels[axis] : extent(node, kernels, axis);
  }

  /**
   * Returns an attribute of {@code count} values that default to, and are at least, {@code min}.
   */
  static long[] perAxis(Node node, String key, int count, long min) {
    long[] values = node.intsAttribute(key).orElse(new long[0]);
    if (values.length == 0) {
      values = new long[count];
      Arrays.fill(values, min);
    }
    if (values.length != count || Arrays.stream(values).anyMatch(value -> value < min)) {
      throw new BadInputException(
          "%s has the %s %s, but needs %s values of at least %s"
              .formatted(node, key, Arrays.toString(values), count, min));
    }
    return values;
  }

  private static Axis resolve(Node node, long[] kernels, int axis, long input) {
    int rank = kernels.length;
    long extent = extent(node, kernels, axis);
    long stride = perAxis(node, "strides", rank, 1)[axis];
    long begin;
    long end;
    if (padsToSame(node)) {
      // Unlike the specification, ONNX Runtime lets the total go below zero.
      long total =
          (Math.ceilDiv(input, stride) - 1) * stride + covered(node, kernels, axis) - input;
      begin = (node.textAttribute("auto_pad", "").equals("SAME_LOWER") ? total + 1 : total) / 2;
      end = total - begin;
    } else {
      long[] pads = statedPads(node, rank);
      begin = pads[axis];
      end = pads[rank + axis];
    }
    long output = outputSize(node, kernels, axis, Size.of(input)).value();
    if (output < 1) {
      throw new UnsupportedModelException(
          "%s has a window of %s over a padded input of %s"
              .formatted(node, extent, input + begin + end));
    }
    long dilation = perAxis(node, "dilations", rank, 1)[axis];
    return new Axis(kernels[axis], stride, dilation, begin, Math.max(end, 0), output);
  }

  public long[] kernel() {
    return each(Axis::kernel);
  }

  public long[] strides() {
    return each(Axis::stride);
  }

  public long[] dilations() {
    return each(Axis::dilation);
  }

  public long[] padsBegin() {
    return each(Axis::padBegin);
  }

  public long[] padsEnd() {
    return each(Axis::padEnd);
  }

  public long[] output() {
    return each(Axis::output);
  }

  private long[] each(ToLongFunction<Axis> field) {
    return axes.stream().mapToLong(field).toArray();
  }

  @Override
  public String toString() {
    return axes.toString();
  }
}
