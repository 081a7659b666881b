package io.lathe.internal.ops;

import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The table of operators. */
public final class Operators {
  private static final Map<String, Operator> STANDARD =
      Stream.of(
              ElementwiseShapes.all(),
              GeneratorOps.all(),
              ImageOps.all(),
              IndexingOps.all(),
              LayoutOps.all(),
              ProductOps.all(),
              ReductionOps.all(),
              ControlOps.all())
          .flatMap(List::stream)
          .collect(Collectors.toUnmodifiableMap(Operator::name, operator -> operator));

  private Operators() {}

  /** Whether computing a node that is not needed costs next to nothing, and cannot fail. */
  public static boolean isHarmless(Node node) {
    return node.is("Constant") || of(node).filter(Operator::harmless).isPresent();
  }

  static Optional<Operator> of(Node node) {
    if (CustomOperator.isDeclared(node)) {
      return Undecided.attempt(() -> CustomOperator.of(node))
          .flatMap(declared -> declared)
          .map(CustomOperator::rules);
    }
    return node.domain().isEmpty()
        ? Optional.ofNullable(STANDARD.get(node.op())).or(() -> FusedOps.of(node))
        : FusedOps.of(node);
  }
}
