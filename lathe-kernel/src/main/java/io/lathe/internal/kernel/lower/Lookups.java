package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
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

  static Optional<String> refusal(StaticGraph graph, Node node) {
    Shape data = graph.shape(node.input(0));
    long size = data.dim(Math.floorMod(node.intAttribute("axis", 0), data.rank()));
    Optional<Tensor> known = graph.graph().constant(node.input(1));
    return Support.when(
        known.isPresent()
            ? LongStream.of(known.get().toLongs()).anyMatch(index -> index < -size || index >= size)
            : !graph.type(node.input(0)).isFloat() || size == 0,
        "an index outside its table could go unnoticed");
  }

  static int emit(Node node, FormulaBuilder formula) {
    StaticGraph graph = formula.graph();
    View data = formula.view(node.input(0));
    View indices = formula.view(node.input(1));
    Shape out = graph.shape(node.output());
    int rank = data.shape().rank();
    int axis = Math.floorMod(node.intAttribute("axis", 0), rank);
    long size = data.shape().dim(axis);
    Optional<Tensor> known = graph.graph().constant(node.input(1));
    List<Long> tableStrides = new ArrayList<>(data.layout().strides());
    List<Long> indexStrides = new ArrayList<>(indices.layout().strides());
    if (node.is("Gather")) {
      tableStrides.remove(axis);
      tableStrides.addAll(axis, Collections.nCopies(indices.shape().rank(), 0L));
      indexStrides.addAll(0, Collections.nCopies(axis, 0L));
      indexStrides.addAll(Collections.nCopies(rank - axis - 1, 0L));
    } else {
      tableStrides.set(axis, 0L);
    }
    Formula.Lookup lookup =
        new Formula.Lookup(
            new View(data.buffer(), data.offset(), new Layout(out, tableStrides)),
            new View(indices.buffer(), indices.offset(), new Layout(out, indexStrides)),
            size,
            data.layout().stride(axis));
    return known.isPresent() ? formula.add(lookup) : formula.checkedLookup(node, lookup);
  }
}
