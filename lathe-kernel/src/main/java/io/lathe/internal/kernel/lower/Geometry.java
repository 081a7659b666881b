package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.Window;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * How a window slides over a batch of images. A matrix product is a 1×1 window on 1×1 images. The
 * methods that give sizes as plain numbers are for fixed sizes.
 */
public record Geometry(Size images, Axis height, Axis width) {
  /** Stands for an open size where the padding does not depend on it. */
  private static final long ANY_LENGTH = 1 << 30;

  /** The window along one axis. */
  public record Axis(
      Size input,
      Size output,
      long kernel,
      long stride,
      long dilation,
      long padBegin,
      long padEnd) {
    static final Axis UNIT = new Axis(Size.ONE, Size.ONE, 1, 1, 1, 0, 0);

    public long in() {
      return input.value();
    }

    public long out() {
      return output.value();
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

  private static List<Size> spatial(Dims dims) {
    return dims.sizes().subList(2, dims.rank());
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return Support.when(graph.dims(node.output()).rank() > 4, "it has more than two spatial axes")
        .or(() -> windowRefusal(graph, node));
  }

  static Optional<String> windowRefusal(SizedGraph graph, Node node) {
    List<Size> output = spatial(graph.dims(node.output()));
    if (node.textAttribute("auto_pad", "NOTSET").startsWith("SAME")
        && node.intsAttribute("strides").stream().flatMapToLong(Arrays::stream).anyMatch(s -> s > 1)
        && !output.stream().allMatch(Size::isFixed)) {
      return Optional.of("its padding depends on an open size");
    }
    return Support.when(output.contains(Size.ZERO), "its window is larger than its padded input")
        .or(() -> graph.unlessFixed(node, 1));
  }

  static Geometry of(Site site, long[] kernel) {
    List<Axis> axes = axes(site.graph, site.node, kernel);
    return new Geometry(
        site.inShape.dim(0), axes.size() == 2 ? axes.getFirst() : Axis.UNIT, axes.getLast());
  }

  /** Returns a node's window along each spatial axis. */
  static List<Axis> axes(SizedGraph graph, Node node, long[] kernel) {
    List<Size> input = spatial(graph.dims(node.input(0)));
    List<Size> output = spatial(graph.dims(node.output()));
    Window window =
        Window.of(
            node,
            input.stream().mapToLong(size -> size.isFixed() ? size.value() : ANY_LENGTH).toArray(),
            kernel);
    return IntStream.range(0, kernel.length)
        .mapToObj(
            axis ->
                new Axis(
                    input.get(axis),
                    output.get(axis),
                    kernel[axis],
                    window.strides()[axis],
                    window.dilations()[axis],
                    window.padsBegin()[axis],
                    window.padsEnd()[axis]))
        .toList();
  }

  static Geometry rows(Size count) {
    return new Geometry(count, Axis.UNIT, Axis.UNIT);
  }

  public long batch() {
    return images.value();
  }

  public long outputPixels() {
    return batch() * height.out() * width.out();
  }

  public long taps() {
    return height.kernel * width.kernel;
  }

  /** Whether each output pixel reads just the input pixel at its own position. */
  public boolean isPointwise() {
    return height.isPointwise() && width.isPointwise();
  }
}
