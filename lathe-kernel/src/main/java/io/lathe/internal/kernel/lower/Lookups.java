package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** Lowers Gather and GatherElements to a term of a formula, so an embedding fuses like an Add. */
final class Lookups {
  private Lookups() {}

  /** Whether the node reads its operands from memory, at places of its own choosing. */
  static boolean covers(Node node) {
    return node.is("Gather") || node.is("GatherElements");
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    Dims data = graph.dims(node.input(0));
    Size size = data.dim(Math.floorMod(node.intAttribute("axis", 0), data.rank()));
    Optional<Tensor> known = graph.graph().constant(node.input(1));
    return Support.when(
        known.isPresent()
            ? LongStream.of(known.get().toLongs())
                .anyMatch(
                    index ->
                        !size.isAtLeast(
                            Size.of(
                                index < 0
                                    ? -Math.max(index, -Long.MAX_VALUE)
                                    : Math.min(index, Long.MAX_VALUE - 1) + 1)))
            : size.is(0),
        "one of its indices is outside its table");
  }

  /** Whether a bad index leaves no NaN in the node's result. */
  static boolean failsSilently(SizedGraph graph, Node node) {
    return covers(node)
        && !graph.type(node.output()).isFloat()
        && graph.graph().constant(node.input(1)).isEmpty();
  }

  static int emit(Node node, FormulaBuilder formula) {
    SizedGraph graph = formula.graph();
    View data = formula.view(node.input(0));
    View indices = formula.view(node.input(1));
    Dims out = graph.dims(node.output());
    int rank = data.dims().rank();
    int axis = Math.floorMod(node.intAttribute("axis", 0), rank);
    Size size = data.dims().dim(axis);
    Optional<Tensor> known = graph.graph().constant(node.input(1));
    List<Size> tableStrides = new ArrayList<>(data.layout().steps());
    List<Size> indexStrides = new ArrayList<>(indices.layout().steps());
    if (node.is("Gather")) {
      tableStrides.remove(axis);
      tableStrides.addAll(axis, Collections.nCopies(indices.dims().rank(), Size.ZERO));
      indexStrides.addAll(0, Collections.nCopies(axis, Size.ZERO));
      indexStrides.addAll(Collections.nCopies(rank - axis - 1, Size.ZERO));
    } else {
      tableStrides.set(axis, Size.ZERO);
    }
    Formula.Lookup lookup =
        new Formula.Lookup(
            new View(data.buffer(), data.start(), new Layout(out, tableStrides)),
            new View(indices.buffer(), indices.start(), new Layout(out, indexStrides)),
            size,
            data.layout().step(axis));
    return known.isPresent() ? formula.add(lookup) : formula.checkedLookup(node, lookup);
  }
}
