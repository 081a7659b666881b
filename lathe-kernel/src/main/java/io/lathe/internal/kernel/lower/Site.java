package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** An anchor in the course of being lowered, with the nodes that are fused before and after it. */
final class Site {
  final SizedGraph graph;
  final Node node;
  final Dims inShape;
  final Dims outShape;
  final ElementType storage;

  /** Takes what the operator itself does after its sum, such as adding a bias. */
  final FormulaBuilder epilogue;

  private final LoweringState state;
  private final Values values;
  private final Fusion.Group group;

  Site(LoweringState state, Fusion.Group group, Node node) {
    this.state = state;
    this.graph = state.graph();
    this.values = state.values();
    this.group = group;
    this.node = node;
    this.inShape = graph.dims(node.input(0));
    this.outShape = graph.dims(node.output());
    this.storage = Formats.isProduct(node) ? state.formats().multiplied(node) : ElementType.F32;
    this.epilogue = new FormulaBuilder(state, outShape);
    markResult();
  }

  /** Tells the epilogue what an overflow, here or earlier, can do to the kernel's result. */
  private void markResult() {
    Hazards hazards = state.hazards();
    List<View> read =
        Stream.concat(group.prologue.stream(), Stream.of(node))
            .flatMap(each -> each.inputs().stream())
            .flatMap(value -> values.inMemory(value).stream())
            .toList();
    boolean narrows =
        storage == ElementType.F8
            || (storage.isNarrow()
                && node.inputs().stream()
                    .limit(FusedOps.unpackedOp(node).equals("Attention") ? 3 : 2)
                    .anyMatch(hazards::isUnproved));
    boolean overflowed = read.stream().anyMatch(hazards::isOverflowing);
    // Any other anchor's prologue has made NaN of an overflow, and may add the model's own
    // infinity.
    if (narrows || (overflowed && (Formats.isProduct(node) || group.prologue.isEmpty()))) {
      epilogue.mayOverflow(epilogue.result());
    } else if (input().checks().coversAny()
        || read.stream().anyMatch(hazards::isPoisoned)
        || (storage.isNarrow() && hazards.isUnproved(node.output()))) {
      epilogue.mayBePoisoned(epilogue.result());
    }
  }

  static View channelsLast(View view) {
    return view.permute(Layout.axisLast(view.dims().rank(), 1));
  }

  /** Returns the first operand, through the prologue. */
  Formula input() {
    return new FormulaBuilder(state, inShape).build(group.prologue, node.input(0));
  }

  View operand(int index) {
    return values.view(node.input(index));
  }

  /** Completes the epilogue, given the term for the anchor's own value. */
  Formula finish(int own, UnaryOperator<View> arrange) {
    epilogue.define(node.output(), own);
    return epilogue.build(group.epilogue, group.last().output()).mapViews(arrange);
  }

  /** Completes the epilogue of an anchor whose value is its kernel's result. */
  Formula finish(UnaryOperator<View> arrange) {
    return finish(epilogue.result(), arrange);
  }

  View output(Layout preferred) {
    return values.allocate(group.last().output(), preferred);
  }

  /** Returns the output as this style keeps images, with the channel as its last axis. */
  View imageOutput() {
    return channelsLast(output(values.imageLayout(outShape)));
  }
}
