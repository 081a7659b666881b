package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Shapes and windows in the few words in which listings show them. */
public final class Outline {
  private Outline() {}

  /** Returns a view's type and shape, in which a broadcast axis has the size 1. */
  public static String type(View view) {
    long[] dims = view.shape().toArray();
    Arrays.setAll(dims, i -> view.layout().stride(i) == 0 ? Math.min(1, dims[i]) : dims[i]);
    return (view.isConstant() ? "constant " : "") + view.type().dataType() + Shape.of(dims);
  }

  static String window(Geometry geometry) {
    if (geometry.isPointwise()) {
      return "";
    }
    List<String> parts = new ArrayList<>();
    parts.add("%sx%s".formatted(geometry.height().kernel(), geometry.width().kernel()));
    add(parts, "stride", geometry, Geometry.Axis::stride, 1);
    add(parts, "dilation", geometry, Geometry.Axis::dilation, 1);
    add(parts, "pad", geometry, Geometry.Axis::padBegin, 0);
    return " " + String.join(" ", parts);
  }

  private static void add(
      List<String> parts,
      String name,
      Geometry geometry,
      ToLongFunction<Geometry.Axis> attribute,
      long usual) {
    long height = attribute.applyAsLong(geometry.height());
    long width = attribute.applyAsLong(geometry.width());
    if (height != usual || width != usual) {
      parts.add(name + "=" + height + (height == width ? "" : "," + width));
    }
  }

  static String sizes(Shape shape) {
    return shape.rank() == 0
        ? "scalar"
        : LongStream.of(shape.toArray()).mapToObj(Long::toString).collect(Collectors.joining("x"));
  }
}
