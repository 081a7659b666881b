package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.kernel.lower.Geometry;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** An operation's shapes and attributes in a few words. Images have their channels last. */
public final class Outline {
  private Outline() {}

  public static String of(Operation operation) {
    String out = sizes(operation.output());
    return switch (operation) {
      case Operation.Convolution op ->
          "%s -> %s%s%s"
              .formatted(
                  sizes(op.inputShape()),
                  op.outChannels(),
                  window(op.geometry()),
                  op.groups() > 1 ? " groups=" + op.groups() : "");
      case Operation.Pooling op -> "-> " + out + window(op.geometry());
      case Operation.Reduction op ->
          "%s of %s -> %s"
              .formatted(op.combine().name().toLowerCase(Locale.ROOT), op.length(), out);
      case Operation.Resize op -> sizes(op.input()) + " -> " + out;
      case Operation.BatchedProduct op -> sizes(op.left()) + " by " + sizes(op.right());
      case Operation.Attention op ->
          "%s keys=%s%s".formatted(sizes(op.query()), op.keys(), op.causal() ? " causal" : "");
      case Operation.Opaque op when !op.operands().isEmpty() ->
          sizes(op.operands().getFirst()) + " -> " + out;
      default -> out;
    };
  }

  /** Returns a view's type and shape, in which a broadcast axis has the size 1. */
  public static String type(View view) {
    long[] dims = view.shape().toArray();
    Arrays.setAll(dims, i -> view.layout().stride(i) == 0 ? Math.min(1, dims[i]) : dims[i]);
    return (view.isConstant() ? "constant " : "") + view.type().dataType() + Shape.of(dims);
  }

  private static String window(Geometry geometry) {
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

  private static String sizes(View view) {
    return sizes(view.shape());
  }

  private static String sizes(Shape shape) {
    return shape.rank() == 0
        ? "scalar"
        : LongStream.of(shape.toArray()).mapToObj(Long::toString).collect(joining("x"));
  }
}
