package io.lathe.internal.rewrite;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.tensor.DataType;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a node computes, apart from its own names. Equal computations give equal results, unless the
 * operator is random.
 *
 * @param outputs which of the optional outputs the node asks for
 */
record Computation(
    String op, List<Operand> operands, Map<String, Attribute> attributes, List<Boolean> outputs) {

  private static final Set<String> RANDOM =
      Set.of(
          "Bernoulli",
          "Dropout",
          "Multinomial",
          "RandomNormal",
          "RandomNormalLike",
          "RandomUniform",
          "RandomUniformLike");

  sealed interface Operand {}

  record Named(String name) implements Operand {}

  /** A small constant, by its bits: exporters write a new one for each use, and -0 is not 0. */
  record Literal(TensorType type, Opaque bits) implements Operand {}

  /** Whether a node is known to give the same results whenever it has the same operands. */
  static boolean isPure(Node node) {
    return (node.domain().isEmpty() || SizesNodes.is(node))
        && !RANDOM.contains(node.op())
        && Subgraphs.of(node).isEmpty();
  }

  static Computation of(Node node, GraphEditor graph) {
    return new Computation(
        node.op(),
        node.inputs().stream().map(value -> operand(value, graph)).toList(),
        node.attributes(),
        node.outputs().stream().map(value -> !value.isEmpty()).toList());
  }

  private static Operand operand(String value, GraphEditor graph) {
    return graph
        .constant(value)
        .filter(tensor -> tensor.dataType() != DataType.STRING)
        .filter(tensor -> tensor.data().byteSize() <= GraphEditor.SMALL_BYTES)
        .<Operand>map(t -> new Literal(t.type(), new Opaque(t.data().toArray(JAVA_BYTE))))
        .orElseGet(() -> new Named(value));
  }
}
