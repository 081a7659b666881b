package io.lathe.internal.ops;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Operators that rearrange, join, split, repeat or pad whole tensors. */
final class LayoutOps {
  private LayoutOps() {}

  static List<Operator> all() {
    return List.of(
        Operator.of("Reshape", LayoutOps::reshape).keepingElements(),
        Operator.of("Flatten", LayoutOps::flatten).keepingElements(),
        Operator.of("Squeeze", LayoutOps::squeeze).keepingElements(),
        Operator.of("Unsqueeze", LayoutOps::unsqueeze).keepingElements(),
        Operator.of("Transpose", call -> permutation(call).stream().map(call.dims(0)::get).toList())
            .computing((call, _, position) -> transposed(call, position)),
        Operator.of("Concat", LayoutOps::concat)
            .computing((call, _, position) -> concatenated(call, position)),
        Operator.of("Split", LayoutOps::split)
            .keepingRank()
            .computing((call, _, position) -> splitOff(call, position)),
        Operator.of(
                "Expand", call -> ElementwiseShapes.broadcast(call, call.dims(0), call.values(1)))
            .computing((call, _, position) -> call.element(0, position)),
        Operator.of("Tile", LayoutOps::tile).keepingRank(),
        Operator.of("Pad", LayoutOps::pad).keepingRank(),
        ElementwiseShapes.unary("Trilu"),
        ElementwiseShapes.unary("ReverseSequence"));
  }

  /**
   * Without guards, an open size in the target is taken at its word. Were it 0 in some call,
   * Reshape would copy the input's size instead; fixing the input shapes and inferring again gets
   * that case right.
   */
  private static List<Size> reshape(Call call) {
    List<Size> dims = new ArrayList<>(call.values(1));
    int inferred = -1;
    for (int axis = 0; axis < dims.size(); axis++) {
      int copied = axis;
      if (dims.get(axis).is(-1)) {
        Undecided.unless(inferred < 0);
        inferred = axis;
        dims.set(axis, Size.ONE);
      } else if (dims.get(axis).is(0) && call.attribute("allowzero", 0) == 0) {
        dims.set(axis, Undecided.attempt(() -> call.dim(0, copied)).orElseGet(Unknowns::any));
      } else if (!call.assumesAtLeast(dims.get(axis), Size.ZERO)) {
        dims.set(axis, Unknowns.any());
      }
    }
    Undecided.attempt(() -> call.dims(0)).ifPresent(input -> matchAxes(call, input, dims));
    dims.replaceAll(call.assumptions()::simplify);
    Size total =
        Undecided.attempt(() -> call.assumptions().simplify(Size.product(call.dims(0))))
            .orElseGet(Unknowns::any);
    if (inferred >= 0) {
      dims.set(inferred, call.quotient(total, Size.product(dims)));
    } else {
      call.requireEqual(
          total, Undecided.attempt(() -> Size.product(dims)).orElseGet(Unknowns::any));
    }
    return dims;
  }

  /**
   * A mask that is reshaped to the batch of another input has that batch, in all but contrived
   * calls. Assuming so where the samples agree keeps the quotients out of all later sizes.
   */
  private static void matchAxes(Call call, List<Size> input, List<Size> target) {
    List<Size> from = new Dims(input).symbolsNotIn(new Dims(target));
    List<Size> to = new Dims(target).symbolsNotIn(new Dims(input));
    if (input.size() == target.size()) {
      IntStream.range(0, input.size())
          .filter(axis -> from.contains(input.get(axis)) && to.contains(target.get(axis)))
          .forEach(axis -> call.choose(Guard.equal(input.get(axis), target.get(axis))));
    } else if (from.size() == to.size()) {
      // Tokens that were flattened for a product get their axes back from another input.
      IntStream.range(0, from.size())
          .forEach(i -> call.choose(Guard.equal(from.get(i), to.get(i))));
    }
  }

  private static List<Size> flatten(Call call) {
    List<Size> dims = call.dims(0);
    int axis = call.attribute("axis", 1) == dims.size() ? dims.size() : call.axis(1);
    return List.of(
        Size.product(dims.subList(0, axis)), Size.product(dims.subList(axis, dims.size())));
  }

  private static List<Size> squeeze(Call call) {
    List<Size> dims = call.dims(0);
    Optional<List<Size>> given = call.list("axes", 1);
    if (given.isEmpty()) {
      return dims.stream()
          .filter(size -> ElementwiseShapes.equal(call, size, Size.ONE).value() == 0)
          .toList();
    }
    List<Integer> axes = Call.axes(given.orElseThrow(), dims.size());
    Undecided.unless(!axes.isEmpty()); // Runtimes differ on whether none means all.
    axes.forEach(axis -> call.requireEqual(dims.get(axis), Size.ONE));
    return IntStream.range(0, dims.size())
        .filter(axis -> !axes.contains(axis))
        .mapToObj(dims::get)
        .toList();
  }

  private static List<Size> unsqueeze(Call call) {
    List<Size> dims = call.dims(0);
    List<Size> given = call.list("axes", 1).orElseThrow(Undecided::new);
    Call.axes(given, dims.size() + given.size()).stream()
        .sorted()
        .forEach(axis -> dims.add(axis, Size.ONE));
    return dims;
  }

  private static List<Integer> permutation(Call call) {
    int rank = call.rank(0);
    Optional<List<Size>> given = call.node().intsAttribute("perm").map(Size::listOf);
    List<Integer> axes = Call.axes(given, rank, rank);
    Undecided.unless(axes.size() == rank);
    return given.isPresent() ? axes : axes.reversed();
  }

  private static Size transposed(Call call, long[] position) {
    List<Integer> permutation = permutation(call);
    long[] source = new long[position.length];
    for (int axis = 0; axis < source.length; axis++) {
      source[permutation.get(axis)] = position[axis];
    }
    return call.element(0, source);
  }

  private static List<Size> concat(Call call) {
    List<Size> dims = call.dims(0);
    int joined = call.axis(0);
    for (int input = 1; input < call.inputCount(); input++) {
      List<Size> next = call.dims(input);
      Undecided.unless(next.size() == dims.size());
      for (int axis = 0; axis < dims.size(); axis++) {
        Size a = dims.get(axis);
        Size b = next.get(axis);
        if (axis == joined) {
          dims.set(axis, Undecided.attempt(() -> a.plus(b)).orElseGet(Unknowns::any));
        } else if (!a.equals(b) && (dims.get(joined).is(0) || next.get(joined).is(0))) {
          // ONNX Runtime does not check the other sizes of an empty input.
          dims.set(axis, Unknowns.any());
        } else {
          call.requireEqual(a, b);
          dims.set(axis, !b.isFixed() ? a : a.isFixed() ? Unknowns.either(a, b) : b);
        }
      }
    }
    return dims;
  }

  private static Size concatenated(Call call, long[] position) {
    int axis = call.axis(0);
    long[] source = position.clone();
    int input = 0;
    while (source[axis] >= call.dim(input, axis).value()) {
      source[axis] -= call.dim(input++, axis).value();
    }
    return call.element(input, source);
  }

  private static List<Size> split(Call call) {
    List<Size> dims = call.dims(0);
    int axis = call.axis(0);
    dims.set(
        axis,
        Undecided.attempt(() -> part(call, dims.get(axis), call.output()))
            .orElseGet(Unknowns::any));
    return dims;
  }

  private static Size splitOff(Call call, long[] position) {
    int axis = call.axis(0);
    long[] source = position.clone();
    for (int earlier = 0; earlier < call.output(); earlier++) {
      source[axis] += part(call, call.dim(0, axis), earlier).value();
    }
    return call.element(0, source);
  }

  private static Size part(Call call, Size whole, int output) {
    int parts = call.node().outputs().size();
    List<Size> sizes = call.list("split", 1).orElse(List.of());
    if (!sizes.isEmpty()) {
      Undecided.unless(sizes.size() == parts);
      call.requireEqual(whole, sizes.stream().reduce(Size.ZERO, Size::plus));
      return sizes.get(output);
    }
    if (!whole.isFixed() && call.attribute("num_outputs", 0) == 0) {
      return call.quotient(whole, Size.of(parts));
    }
    Size each = whole.ceilDiv(parts);
    Size left = whole.minus(each.times(output));
    if (whole.isFixed()) {
      return each.min(left);
    }
    Size last = whole.minus(each.times(parts - 1));
    Undecided.unless(call.assumesAtLeast(last, Size.ZERO));
    return output == parts - 1 ? last : each;
  }

  private static List<Size> tile(Call call) {
    List<Size> dims = call.dims(0);
    List<Size> repeats = call.values(1);
    Undecided.unless(repeats.size() == dims.size());
    return IntStream.range(0, dims.size())
        .mapToObj(i -> dims.get(i).times(repeats.get(i)))
        .toList();
  }

  private static List<Size> pad(Call call) {
    List<Size> dims = call.dims(0);
    List<Size> pads = call.list("pads", 1).orElseThrow(Undecided::new);
    List<Integer> axes = Call.axes(call.list("axes", 3), dims.size(), dims.size());
    Undecided.unless(pads.size() == 2 * axes.size());
    for (int i = 0; i < axes.size(); i++) {
      Size added = pads.get(i).plus(pads.get(axes.size() + i));
      Size size = dims.get(axes.get(i));
      if (!size.isFixed() || !added.isFixed()) {
        requireRoom(call, size, pads.get(i), pads.get(axes.size() + i));
      }
      dims.set(axes.get(i), size.plus(added));
    }
    return dims;
  }

  /** Cropping must leave something of an axis, and a reflection must stay within that. */
  private static void requireRoom(Call call, Size size, Size before, Size after) {
    Size kept = size.plus(before.min(Size.ZERO)).plus(after.min(Size.ZERO));
    boolean reflects = call.node().textAttribute("mode", "").equals("reflect");
    call.requireAtLeast(kept.minus(1), reflects ? before.max(after).max(Size.ZERO) : Size.ZERO);
  }
}
