package io.lathe.internal.ops;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import java.util.Set;

/** Refuses nodes with outputs that their operator lacks, which a rewrite would leave undefined. */
public final class OutputCounts {
  /** Of the operators that Lathe knows, those that may have more than one result. */
  private static final Set<String> SEVERAL =
      Set.of(
          "Attention",
          "BatchNormalization",
          "Dropout",
          "DynamicQuantizeLinear",
          "GRU",
          "If",
          "LSTM",
          "LayerNormalization",
          "Loop",
          "MaxPool",
          "RNN",
          "Scan",
          "Split",
          "TopK");

  private OutputCounts() {}

  /**
   * Checks a graph and its subgraphs.
   *
   * @throws BadInputException naming the first node at fault
   */
  public static void check(Graph graph) {
    for (Node node : graph.nodes()) {
      boolean known =
          node.is("Constant") || (node.domain().isEmpty() && Operators.of(node).isPresent());
      boolean single =
          !node.output().isEmpty() && node.outputs().stream().skip(1).allMatch(String::isEmpty);
      if (known && !single && !SEVERAL.contains(node.op())) {
        throw new BadInputException(
            "%s has the outputs %s, but this operator has exactly one"
                .formatted(node, node.outputs()));
      }
      Subgraphs.of(node).forEach(OutputCounts::check);
    }
  }
}
