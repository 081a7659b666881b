package io.lathe.internal.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LineageTest {
  @Test
  void aNodeThatOnlyReadsANewValueStandsForItselfAlone() {
    Graph before =
        graph(
            node("scores", "MatMul", "x", "s"),
            node("softmax", "Softmax", "s", "p"),
            node("dense", "MatMul", "p", "y"));
    Graph after =
        graph(node("fused", "Attention", "x", "new"), node("dense", "MatMul", "new", "y"));

    assertThat(Lineage.between(before, after).heirs())
        .isEqualTo(Map.of("scores", "fused", "softmax", "fused", "dense", "dense"));
  }

  private static Node node(String name, String op, String input, String output) {
    return new Node(name, "", op, List.of(input), List.of(output), Map.of());
  }

  private static Graph graph(Node... nodes) {
    return new Graph("g", List.of("x"), List.of("y"), List.of(nodes), Map.of(), Map.of(), Map.of());
  }
}
