package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.Window;
import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.Optional;

/** How a window slides over a batch of images. A matrix product is a 1×1 window on 1×1 images. */
public record Geometry(long batch, Axis height, Axis width) {
  /** The window along one axis. */
  public record Axis(
      long in, long out, long kernel, long stride, long dilation, long padBegin, long padEnd) {
    static final Axis UNIT = new Axis(1, 1, 1, 1, 1, 0, 0);

    static Axis of(Window window, long[] input, int axis) {
      return new Axis(
          input[axis],
          window.output()[axis],
          window.kernel()[axis],
          window.strides()[axis],
          window.dilations()[axis],
          window.padsBegin()[axis],
          window.padsEnd()[axis]);
    }

    /** Returns how many input positions {@code outputs} neighbouring outputs read across. */
    public long span(long outputs) {
      return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
    }

    private boolean isPointwise() {
      return kernel == 1 && stride == 1 && padBegin == 0 && padEnd == 0;
    }
  }

  static long[] spatial(Shape shape) {
    return Arrays.copyOfRange(shape.toArray(), 2, shape.rank());
  }

  static Optional<String> refusal(StaticGraph graph, Node node) {
    long[] output = spatial(graph.shape(node.output()));
    if (output.length > 2) {
      return Optional.of("it has more than two spatial axes");
    }
    return Support.when(
        Arrays.stream(output).anyMatch(size -> size == 0),
        "its window is larger than its padded input");
  }

  static Geometry of(Site site, long[] kernel) {
    long batch = site.inShape.dim(0);
    long[] input = spatial(site.inShape);
    Window window = Window.of(site.node, input, kernel);
    Axis height = input.length == 2 ? Axis.of(window, input, 0) : Axis.UNIT;
    return new Geometry(batch, height, Axis.of(window, input, input.length - 1));
  }

  static Geometry rows(long count) {
    return new Geometry(count, Axis.UNIT, Axis.UNIT);
  }

  public long outputPixels() {
    return batch * height.out * width.out;
  }

  public long taps() {
    return height.kernel * width.kernel;
  }

  /** Whether each output pixel reads just the input pixel at its own position. */
  public boolean isPointwise() {
    return height.isPointwise() && width.isPointwise();
  }
}
