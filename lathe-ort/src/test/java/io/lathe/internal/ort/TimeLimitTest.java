package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.TimeLimit;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TimeLimitTest {
  private final Sketch s = new Sketch();
  private final String trips = s.input(Tensor.ofLongs(Shape.of(), Long.MAX_VALUE));

  /** Returns a loop whose body negates a number, or has no node at all. */
  private Model loop(boolean empty) {
    TensorType number = TensorType.of(DataType.FLOAT32, Shape.of());
    Graph body =
        new Graph(
            "body",
            List.of("i", "go", "v"),
            List.of("go", empty ? "v" : "w"),
            empty ? List.of() : List.of(Sketch.node("Neg", "w", "v")),
            Map.of(),
            Map.of(
                "i",
                TensorType.of(DataType.INT64, Shape.of()),
                "go",
                TensorType.of(DataType.BOOL, Shape.of()),
                "v",
                number,
                "w",
                number),
            Map.of());
    String go = s.constant(Sketch.bool(true));
    String last =
        s.op("Loop", Map.of("body", new Attribute.Subgraph(body)), trips, go, s.scalar(1));
    return s.model(s.op("Cast", Sketch.with("to", 1), last));
  }

  private static void awaitEndOfCalls() throws InterruptedException {
    while (Thread.getAllStackTraces().values().stream()
        .flatMap(Stream::of)
        .anyMatch(frame -> frame.getClassName().equals(OrtValues.class.getName()))) {
      Thread.sleep(20);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEndlessLoopIsStoppedAtTheLimitAndThePlanWorksOn(boolean empty) throws Exception {
    Model model = loop(empty);
    for (boolean reference : List.of(true, false)) {
      try (Plan plan = reference ? Reference.open(model) : Optimized.open(model)) {
        assertThatThrownBy(() -> TimeLimit.of(Duration.ofMillis(50), () -> plan.run(s.samples())))
            .isInstanceOf(BadInputException.class)
            .hasMessageContainingAll("did not end within 0.05 s", "--timeout");
        awaitEndOfCalls();
        var twice = Map.of(trips, Tensor.ofLongs(Shape.of(), 2));
        var outputs = TimeLimit.of(TimeLimit.UNTIL_INTERRUPTED, () -> plan.run(twice));
        assertThat(outputs.asMap().firstEntry().getValue().toFloats()).containsExactly(1);
      }
    }
  }

  @Test
  void anInterruptStopsTheReferenceAndStaysSet() throws Exception {
    try (Plan plan = Reference.open(loop(false))) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(
              () -> TimeLimit.of(TimeLimit.UNTIL_INTERRUPTED, () -> plan.run(s.samples())))
          .isInstanceOf(LatheException.class)
          .hasMessage("the reference was interrupted");
      assertThat(Thread.interrupted()).isTrue();
    }
    awaitEndOfCalls();
  }

  /** To leave the node unfolded would make the result depend on the machine's speed. */
  @Test
  void foldingThatIsStoppedEndsTheRewrite() throws Exception {
    String w = s.weights(1, 1, 120, 120);
    Map<String, Attribute> window = Sketch.withList("kernel_shape", 60, 60);
    s.add(new Node("pool", "", "LpPool", List.of(w), List.of("y"), window));
    OnnxModel model = s.build("y");
    assertThatThrownBy(
            () ->
                TimeLimit.of(
                    Duration.ofNanos(1), () -> new Rewriter(new OrtEvaluator()).rewrite(model)))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("constant folding did not end");
    awaitEndOfCalls();
  }
}
