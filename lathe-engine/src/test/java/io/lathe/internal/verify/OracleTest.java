package io.lathe.internal.verify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

class OracleTest {
  private final GraphBuilder graph = new GraphBuilder(17);

  @Test
  void theDemoModelIsAliveAtAnyBatch() {
    Oracle.Answers answers =
        answer(DemoModel.create(), Map.of(), Map.of("image", Shape.of(2, 3, 128, 128)));
    Tensor logits = answers.probes().getFirst().outputs().get("logits");
    assertThat(logits.shape()).isEqualTo(Shape.of(2, 16));
    assertThat(Summary.of(logits).rms()).isBetween(0.3, 30.0);
    assertThat(
            Parity.compare(
                    answers.probes().getFirst().outputs(),
                    answers.probes().getLast().outputs(),
                    Precision.FP16)
                .relativeL2())
        .isGreaterThan(0.05);
    assertThat(BlindSpots.of(answers, Precision.FP16, Tolerance.DEFAULT)).isEmpty();
  }

  @Test
  void aSecondInputStaysInTheModelsDomain() {
    String y = graph.op("Acosh", graph.input("x", 4));
    Oracle.Answers answers = answer(y, Tensor.of(Shape.of(4), 1.12f, 1.13f, 1.14f, 1.15f));
    assertThat(answers.probes()).hasSize(2);
    assertThat(Summary.of(answers.probes().getLast().outputs().get(y)).finite()).isEqualTo(4);
  }

  @Test
  void aConstantOutputIsWarnedOf() {
    String y = graph.op("Mul", graph.input("x", 2), graph.constant(Tensor.of(Shape.of(), 0)));
    assertThat(warnings(y, Tolerance.DEFAULT))
        .satisfiesExactly(
            first -> assertThat(first).contains("is constant"),
            second -> assertThat(second).contains("does not depend on the input"));
  }

  @Test
  void anOutputThatHardlyMovesIsWarnedOfOnlyWhereItMatters() {
    String y = graph.op("Add", graph.input("x", 2), graph.constant(Tensor.of(Shape.of(), 1000)));
    assertThat(warnings(y, Tolerance.DEFAULT)).singleElement().asString().contains("hardly");
    assertThat(
            BlindSpots.of(
                answer(y, Tensor.of(Shape.of(2), 1, 2)), Precision.FP32, Tolerance.DEFAULT))
        .isEmpty();
  }

  @Test
  void anAtolThatSwallowsTheOutputIsWarnedOf() {
    String y = graph.op("Mul", graph.input("x", 2), graph.constant(Tensor.of(Shape.of(), 1e-9f)));
    Tolerance loose =
        new Tolerance(OptionalDouble.empty(), Optional.of(new Tolerance.Allclose(0, 0.08)), 0);
    assertThat(warnings(y, loose)).anyMatch(warning -> warning.contains("all zeros would pass"));
  }

  @Test
  void notANumberIsWarnedOf() {
    String y = graph.op("Log", graph.op("Neg", graph.input("x", 2)));
    assertThat(warnings(y, Tolerance.DEFAULT)).anyMatch(warning -> warning.contains("in 2 of 2"));
  }

  @Test
  void madeUpInputsThatFailAskForRealOnes() {
    var free = new Dim.Symbol("n");
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(free)));
    String y = graph.op("Reshape", x, graph.constant(Tensor.ofLongs(Shape.of(2), 2, 3)));
    assertThatThrownBy(() -> answer(model(y), Map.of(), Map.of()))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("made up", "--shape", "Reshape");
  }

  private List<String> warnings(String output, Tolerance tolerance) {
    return BlindSpots.of(answer(output, Tensor.of(Shape.of(2), 1, 2)), Precision.FP16, tolerance);
  }

  private Model model(String output) {
    return Model.of(ShapeInference.infer(graph.build(output)));
  }

  private Oracle.Answers answer(String output, Tensor x) {
    return answer(model(output), Map.of("x", x), Map.of());
  }

  private static Oracle.Answers answer(
      Model model, Map<String, Tensor> tensors, Map<String, Shape> shapes) {
    Case only = Case.resolve(new CaseSpec("only", 1, tensors, shapes), model, _ -> {});
    return Oracle.answer(model, List.of(only)).getFirst();
  }
}
