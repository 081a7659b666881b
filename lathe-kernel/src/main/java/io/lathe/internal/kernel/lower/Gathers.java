package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Lowers the operators that read or write at several indices which a call gives. */
final class Gathers {
  private static final Map<String, Combine> REDUCTIONS =
      Map.of("add", Combine.SUM, "mul", Combine.PRODUCT, "max", Combine.MAX, "min", Combine.MIN);

  private Gathers() {}

  static void gather(PrimitiveSequence stages) {
    int batch = (int) stages.node.intAttribute("batch_dims", 0);
    List<Expr> at = Expr.axes(0, batch);
    at.addAll(tuple(stages, batch));
    at.addAll(Expr.axes(stages.input(1).dims().rank() - 1, stages.outShape().rank()));
    stages.write(stages.output(0), Expr.read(stages.input(0), at));
  }

  /** Returns the coordinates, from an axis of the data on, that the indices' last axis lists. */
  private static List<Expr> tuple(PrimitiveSequence stages, int firstAxis) {
    View indices = stages.input(1);
    List<Expr> tuple = new ArrayList<>();
    for (int i = 0; i < indices.dims().dim(-1).value(); i++) {
      List<Expr> at = Expr.axes(0, indices.dims().rank() - 1);
      at.add(Expr.of(i));
      tuple.add(
          Expr.read(indices, at).checked(stages.input(0).dims().dim(firstAxis + i), stages.node));
    }
    return tuple;
  }

  /** An index outside the depth leaves all its values off. */
  static void oneHot(PrimitiveSequence stages) {
    Dims shape = stages.outShape();
    int axis = Math.floorMod(stages.node.intAttribute("axis", -1), shape.rank());
    List<Expr> at = Expr.axes(0, shape.rank());
    Expr position = at.remove(axis);
    Expr index = Expr.read(stages.input(0), at);
    Expr hot = index.isEqual(position).or(index.isEqual(position.minus(Expr.of(shape.dim(axis)))));
    View values = stages.input(2);
    stages.write(
        stages.output(0),
        hot.choose(Expr.read(values, List.of(Expr.of(1))), Expr.read(values, List.of(Expr.of(0)))));
  }

  static Optional<String> scatterRefusal(SizedGraph graph, Node node) {
    String reduction = node.textAttribute("reduction", "none");
    Dims data = graph.dims(node.input(0));
    Dims indices = graph.dims(node.input(1));
    Dims updates = graph.dims(node.input(2));
    return Support.when(
            !reduction.equals("none")
                && (!REDUCTIONS.containsKey(reduction)
                    || graph.type(node.output()) == ElementType.BOOL),
            "its reduction is not implemented")
        .or(
            () ->
                Support.when(
                    !(node.is("ScatterND")
                        ? fitsSlices(data, indices, updates)
                        : fitsElements(node, data, indices, updates)),
                    "the shapes of its operands are not known to fit each other"));
  }

  private static boolean fitsSlices(Dims data, Dims indices, Dims updates) {
    if (indices.rank() == 0
        || !indices.dim(-1).isFixed()
        || indices.dim(-1).value() > data.rank()) {
      return false;
    }
    List<Size> slice = data.sizes().subList((int) indices.dim(-1).value(), data.rank());
    return updates.equals(indices.then(indices.rank() - 1, slice.toArray(Size[]::new)));
  }

  private static boolean fitsElements(Node node, Dims data, Dims indices, Dims updates) {
    return data.rank() > 0
        && indices.rank() == data.rank()
        && indices.equals(updates)
        && IntStream.range(0, data.rank())
            .filter(axis -> axis != Math.floorMod(node.intAttribute("axis", 0), data.rank()))
            .allMatch(axis -> data.dim(axis).isAtLeast(indices.dim(axis)));
  }

  static void scatter(PrimitiveSequence stages) {
    View data = stages.input(0);
    View updates = stages.input(2);
    if (updates.dims().isEmpty()) {
      stages.define(0, data);
      return;
    }
    // The first axes of the updates count them, and each goes to coordinates on the data's first.
    boolean slices = stages.node.is("ScatterND");
    int counting = stages.input(1).dims().rank() - (slices ? 1 : 0);
    List<Expr> to = slices ? tuple(stages, 0) : Expr.axes(0, counting);
    if (!slices) {
      int axis = stages.axis(0);
      to.set(axis, Expr.read(stages.input(1)).checked(data.dims().dim(axis), stages.node));
    }
    Combine combine = REDUCTIONS.get(stages.node.textAttribute("reduction", "none"));
    if (combine == null) {
      replace(stages, to, updates.dims().then(counting));
      return;
    }
    to.addAll(Expr.axes(counting, updates.dims().rank()));
    ElementType type =
        data.type().computed().bytes() < Integer.BYTES ? ElementType.I32 : data.type().computed();
    View result =
        scatter(
            stages,
            combine,
            Expr.read(data),
            data.dims(),
            to,
            Expr.read(updates).as(type),
            updates.dims());
    if (type == data.type().computed()) {
      stages.define(0, result);
    } else {
      stages.write(stages.output(0), Expr.read(result).as(data.type()));
    }
  }

  /** Of several updates to one place the last counts. So each place first learns which that is. */
  private static void replace(PrimitiveSequence stages, List<Expr> to, Dims count) {
    View data = stages.input(0);
    Expr number = Expr.flatten(Expr.axes(0, count.rank()), count);
    Expr last =
        Expr.read(
            scatter(
                stages, Combine.MAX, Expr.of(-1), data.dims().then(to.size()), to, number, count));
    Expr updated = last.test("greaterorequal", Expr.of(0));
    List<Expr> from = last.unflatten(count);
    from.addAll(Expr.axes(to.size(), data.dims().rank()));
    stages.write(
        stages.output(0),
        updated.choose(new Expr.Read(stages.input(2), from, updated), Expr.read(data)));
  }

  /** Returns a new tensor of a shape, with each value combined into it at some coordinates. */
  static View scatter(
      PrimitiveSequence stages,
      Combine combine,
      Expr initial,
      Dims shape,
      List<Expr> to,
      Expr value,
      Dims updates) {
    Dims rows = shape.rank() > 0 ? shape : Dims.of(Size.ONE);
    Dims each = updates.rank() > 0 ? updates : Dims.of(Size.ONE);
    View output = View.temporary(value.type(), rows);
    stages.add(
        new Scatter(
            combine,
            stages.formula(initial, rows),
            stages.formula(Expr.flatten(to, shape), each),
            stages.formula(value, each),
            each,
            output));
    return output.reshape(shape).orElseThrow();
  }
}
