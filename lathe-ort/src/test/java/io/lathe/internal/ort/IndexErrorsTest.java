package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.plan.BadIndex;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IndexErrorsTest {
  private final Sketch s = new Sketch();

  private void assertRefused(String output, String node, long index, long size) {
    Model model = s.model(output);
    for (SessionSettings settings : List.of(SessionSettings.UNOPTIMIZED, SessionSettings.SHIPPED)) {
      try (Runner runner = new Runner(model, settings.withThreads(1))) {
        assertThatThrownBy(() -> runner.run(s.samples()))
            .isInstanceOf(BadInputException.class)
            .hasMessage(BadIndex.of(node, index, size).getMessage());
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "Gather,-6,5",
    "GatherElements,-6,5",
    "GatherND,4,3",
    "ScatterElements,-6,5",
    "ScatterND,4,3"
  })
  void everyOperatorNamesItsFirstBadIndex(String op, long index, long size) {
    String ids = s.op("Neg", s.input(Tensor.ofLongs(Shape.of(2, 2), 0, -4, 6, -9)));
    String table = s.batchInput(5, 3);
    List<String> operands =
        switch (op) {
          case "ScatterElements" -> List.of(table, ids, s.input(2, 2));
          case "ScatterND" -> List.of(table, ids, s.input(2));
          default -> List.of(table, ids);
        };

    assertRefused(
        s.add(new Node("lookup", "", op, operands, List.of("y"), Map.of())), "lookup", index, size);
  }

  @Test
  void theFirstNodeOfTheGraphIsNamed() {
    String ids = s.input(Tensor.ofLongs(Shape.of(2), 1, 7));
    s.add(Sketch.node("Gather", "wide", s.weights(8, 2), ids));
    s.add(Sketch.node("Gather", "first", s.weights(7, 2), ids));
    s.add(Sketch.node("Gather", "second", s.weights(3, 2), ids));

    assertRefused(s.op("Sum", "second", "first", "wide"), "first_node", 7, 7);
  }

  @Test
  void positionsPastTheirTableAreNotCutOff() {
    String zero = s.constant(Tensor.ofLongs(Shape.of(), 0));
    String one = s.constant(Tensor.ofLongs(Shape.of(), 1));
    String positions = s.op("Range", zero, s.input(Tensor.ofLongs(Shape.of(), 9)), one);

    assertRefused(s.add(Sketch.node("Gather", "y", s.weights(8, 2), positions)), "y_node", 8, 8);
  }

  @Test
  void aNodeInABranchIsNamed() {
    String ids = s.input(Tensor.ofLongs(Shape.of(1), -9));
    String table = s.weights(8);
    String y =
        s.branchOn(
            s.input(Sketch.bool(true)),
            Sketch.branch(Sketch.node("Gather", "inner", table, ids)),
            Sketch.branch(Sketch.node("Relu", "other", table)));

    assertRefused(y, "inner_node", -9, 8);
  }
}
