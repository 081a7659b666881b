package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Lowers the operators that repeat, interleave or pad a tensor. */
final class Rearrangements {
  private Rearrangements() {}

  /** Each axis of the result is split into its repeats and the input's own positions. */
  static void tile(PrimitiveSequence stages) {
    View input = stages.input(0);
    List<Size> split = new ArrayList<>();
    List<Expr> at = new ArrayList<>();
    for (int axis = 0; axis < input.dims().rank(); axis++) {
      split.add(stages.outShape().dim(axis).floorDiv(input.dims().dim(axis)));
      split.add(input.dims().dim(axis));
      at.add(Expr.at(2 * axis + 1));
    }
    View output = stages.output(0, orderOf(input));
    stages.write(output.reshape(new Dims(split)).orElseThrow(), Expr.read(input, at));
  }

  /** Returns the order in memory for a result that is like this view, but has more positions. */
  static int[] orderOf(View view) {
    boolean channelsLast =
        view.dims().rank() > 2 && view.layout().step(1).is(1) && !view.layout().isRowMajor();
    return channelsLast
        ? Layout.axisLast(view.dims().rank(), 1)
        : PrimitiveSequence.rowMajor(view.dims());
  }

  /** Both sides are seen as item, channel, row, row of the block, column, column of the block. */
  static void moveBlocks(PrimitiveSequence stages) {
    boolean toSpace = stages.node.is("DepthToSpace");
    View input = stages.input(0);
    View output = stages.output(0, orderOf(input));
    View deep = toSpace ? input : output;
    View wide = toSpace ? output : input;
    Size block = Size.of(stages.node.intAttribute("blocksize", 1));
    Size channels = wide.dims().dim(1);
    Size rows = deep.dims().dim(2);
    Size columns = deep.dims().dim(3);
    View fromDeep =
        stages.node.textAttribute("mode", "DCR").equals("CRD")
            ? deep.reshape(deep.dims().then(1, channels, block, block, rows, columns))
                .orElseThrow()
                .permute(0, 1, 4, 2, 5, 3)
            : deep.reshape(deep.dims().then(1, block, block, channels, rows, columns))
                .orElseThrow()
                .permute(0, 3, 4, 1, 5, 2);
    View fromWide = wide.reshape(fromDeep.dims()).orElseThrow();
    stages.write(toSpace ? fromWide : fromDeep, Expr.read(toSpace ? fromDeep : fromWide));
  }

  static Optional<String> padRefusal(SizedGraph graph, Node node) {
    String mode = node.textAttribute("mode", "constant");
    return Support.when(
            !List.of("constant", "edge", "reflect", "wrap").contains(mode),
            "its mode is not implemented")
        .or(() -> graph.unlessSizes(node, 1))
        .or(() -> graph.unlessConstant(node, 3));
  }

  /** A negative amount crops first, and what is left is then padded. */
  static void pad(PrimitiveSequence stages) {
    Node node = stages.node;
    View input = stages.input(0);
    int rank = input.dims().rank();
    List<Size> pads =
        node.hasInput(1)
            ? stages.graph.sizes(node.input(1))
            : Size.listOf(node.intsAttribute("pads").orElseThrow());
    long[] axes = Movements.axes(stages.graph, node, pads.size() / 2);
    String mode = node.textAttribute("mode", "constant");
    List<Expr> at = Expr.axes(0, rank);
    Expr inside = Expr.TRUE;
    for (int i = 0; i < axes.length; i++) {
      int axis = Math.floorMod(axes[i], rank);
      Size before = pads.get(i);
      Size after = pads.get(i + axes.length);
      Expr position = Expr.at(axis).minus(Expr.of(before));
      if (Size.ZERO.isAtLeast(before) && Size.ZERO.isAtLeast(after)) {
        at.set(axis, position);
      } else if (mode.equals("constant")) {
        at.set(axis, position);
        inside = inside.and(position.isInside(input.dims().dim(axis)));
      } else {
        Expr first = Expr.of(before.times(-1).max(Size.ZERO));
        Size left = input.dims().dim(axis).plus(before.min(Size.ZERO)).plus(after.min(Size.ZERO));
        at.set(axis, continued(mode, position.minus(first), left.max(Size.ONE)).plus(first));
      }
    }
    Expr fill =
        node.hasInput(2) && !stages.input(2).dims().isEmpty()
            ? scalar(stages.input(2))
            : Expr.real(node.floatAttribute("value", 0));
    stages.write(
        stages.output(0, orderOf(input)), inside.choose(new Expr.Read(input, at, inside), fill));
  }

  /** Returns the one element of a view. */
  static Expr scalar(View view) {
    return Expr.read(view, Collections.nCopies(view.dims().rank(), Expr.of(0)));
  }

  /**
   * Returns the coordinate that stands for one which may lie outside its axis.
   *
   * @param mode edge, wrap, reflect, or mirror for a reflection that repeats the edge
   */
  static Expr continued(String mode, Expr position, Size size) {
    if (mode.equals("edge")) {
      return position.clamp(Expr.of(0), Expr.of(size.minus(1)));
    }
    if (mode.equals("wrap")) {
      return position.apply("mod", Expr.of(size));
    }
    boolean mirror = mode.equals("mirror");
    Size period = mirror ? size.times(2) : size.times(2).minus(2).max(Size.ONE);
    Expr phase = position.apply("mod", Expr.of(period));
    return phase.apply("min", Expr.of(period.minus(mirror ? 1 : 0)).minus(phase));
  }

  /** Returns the length of a sequence as a call gives it. One that cannot be fails the call. */
  static Expr length(Expr given, Size most, Node node) {
    Expr beyond = Expr.of(most.plus(1));
    return given.isBelow(Expr.of(0)).choose(given.minus(beyond), given).checked(most.plus(1), node);
  }
}
