package io.lathe.internal.ops;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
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
  static long outputSize(Node node, long[] kernel, int axis, long input) {
    return resolve(node, kernel, axis, input).output();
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
    long kernel = kernels[axis];
    if (kernel < 1) {
      throw new BadInputException(node + " has the kernel " + Arrays.toString(kernels));
    }
    long stride = perAxis(node, "strides", rank, 1)[axis];
    long dilation = perAxis(node, "dilations", rank, 1)[axis];
    long extent = (kernel - 1) * dilation + 1;
    long begin = 0;
    long end = 0;
    String autoPad = node.textAttribute("auto_pad", "NOTSET");
    switch (autoPad) {
      case "NOTSET", "" -> {
        long[] pads = perAxis(node, "pads", 2 * rank, 0);
        begin = pads[axis];
        end = pads[rank + axis];
      }
      case "VALID" -> {}
      case "SAME_UPPER", "SAME_LOWER" -> {
        // Unlike the specification, ONNX Runtime pads a pool as if it were not dilated, and lets
        // the total go below zero.
        long covered = node.op().endsWith("Pool") ? kernel : extent;
        long total = (Math.ceilDiv(input, stride) - 1) * stride + covered - input;
        begin = (autoPad.equals("SAME_LOWER") ? total + 1 : total) / 2;
        end = total - begin;
      }
      default -> throw new BadInputException(node + " has the auto_pad '" + autoPad + "'");
    }
    long slack = input + begin + end - extent;
    boolean ceil = node.intAttribute("ceil_mode", 0) != 0;
    long output = (ceil ? Math.ceilDiv(slack, stride) : Math.floorDiv(slack, stride)) + 1;
    if (ceil && (output - 1) * stride >= input + begin) {
      output--; // No window starts in the trailing padding.
    }
    if (output < 1) {
      throw new UnsupportedModelException(
          "%s has a window of %s over a padded input of %s"
              .formatted(node, extent, input + begin + end));
    }
    return new Axis(kernel, stride, dilation, begin, Math.max(end, 0), output);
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
