package io.lathe.internal.cuda.kernel;

import static io.lathe.internal.cuda.kernel.KernelBuilder.vectorLength;

import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Layout;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.View;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Specializes {@code elementwise.cu}, or {@code transpose.cu} where the layout changes. */
public final class ElementwiseKernel implements Family {
  private static final int THREADS = 128;

  @Override
  public String name() {
    return "elementwise";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return operation instanceof Operation.Elementwise(Formula value, View output)
        ? List.of(variant("", () -> List.of(of(value, output))))
        : List.of();
  }

  /** Returns the kernel that writes a formula's value to a view. */
  public static Kernel of(Formula value, View output) {
    int[] order = output.layout().order();
    Formula ordered = value.mapViews(view -> view.permute(order));
    View written = output.permute(order);
    Shape shape = merged(Stream.concat(Stream.of(written), ordered.loads().stream()).toList());
    UnaryOperator<View> merge = view -> view.reshape(shape).orElseThrow();
    Formula formula = ordered.mapViews(merge);
    Layout source = formula.mainLoad().orElse(merge.apply(written)).layout();
    return IntStream.range(0, shape.rank() - 1)
        .filter(axis -> source.stride(axis) == 1 && source.stride(-1) != 1)
        .mapToObj(axis -> transposing(formula, merge.apply(written), axis))
        .findFirst()
        .orElseGet(() -> straight(formula, merge.apply(written)));
  }

  /** Returns the views' shape with all axes merged that each of them steps through as one. */
  private static Shape merged(List<View> views) {
    Shape shape = views.getFirst().shape();
    List<Long> dims = new ArrayList<>(List.of(1L));
    int previous = -1;
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (shape.dim(axis) > 1) {
        int from = Math.max(previous, 0);
        int to = axis + 1;
        boolean joins = views.stream().allMatch(view -> view.layout().runs(from, to).size() == 1);
        dims.add(shape.dim(axis) * (joins ? dims.removeLast() : 1));
        previous = axis;
      }
    }
    return Shape.of(dims.stream().mapToLong(Long::longValue).toArray());
  }

  private static Kernel straight(Formula value, View output) {
    long size = output.shape().size();
    long columns = output.shape().dim(-1);
    int length = vectorLength(columns);
    return new KernelBuilder("elementwise")
        .type("Value", value.type())
        .constant("THREADS", THREADS)
        .constant("ROWS", size / columns)
        .constant("COLUMNS", columns)
        .constant("V", length)
        .hook("value", value, length)
        .store(output, length)
        .build(Kernel.Grid.covering(size / length, THREADS));
  }

  private static Kernel transposing(Formula value, View output, int readAxis) {
    Shape shape = output.shape();
    int last = shape.rank() - 1;
    int[] batch = IntStream.range(0, last).filter(axis -> axis != readAxis).toArray();
    int[] reading = IntStream.concat(IntStream.of(batch), IntStream.of(last, readAxis)).toArray();
    int[] writing = IntStream.concat(IntStream.of(batch), IntStream.of(readAxis, last)).toArray();
    long a = shape.dim(readAxis);
    long b = shape.dim(last);
    // A short axis, such as an image's three colours, goes to one thread whole.
    int alongA = a < 8 ? (int) a : vectorLength(a);
    int alongB = b < 8 ? (int) b : vectorLength(b);
    return new KernelBuilder("transpose")
        .type("Value", value.type())
        .constant("THREADS", THREADS)
        .constant("BATCH", shape.size() / a / b)
        .constant("A", a)
        .constant("B", b)
        .constant("VA", alongA)
        .constant("VB", alongB)
        .hook("value", value.mapViews(view -> view.permute(reading)), alongA)
        .store(output.permute(writing), alongB)
        .build(Kernel.Grid.covering(shape.size() / alongA / alongB, THREADS));
  }
}
