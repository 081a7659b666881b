package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who may free the memory of a call's inputs and outputs, and when. */
@SuppressWarnings("MustBeClosedChecker") // When an arena closes is what is tested.
class CallMemoryTest {
  private static final int LARGE = 1 << 17;
  private static final SessionSettings SETTINGS = SessionSettings.SHIPPED.withThreads(1);

  private final Sketch s = new Sketch();

  private static Tensor twos(Arena arena, int count) {
    MemorySegment data = arena.allocate(JAVA_FLOAT, count);
    data.elements(JAVA_FLOAT).forEach(each -> each.set(JAVA_FLOAT, 0, 2));
    return Tensor.wrap(DataType.FLOAT32, Shape.of(count), data);
  }

  private static boolean anotherThreadCloses(Arena arena) {
    return CompletableFuture.runAsync(arena::close).handle((_, failure) -> failure == null).join();
  }

  @Test
  void anInputsArenaCannotBeClosedDuringItsCall() {
    String x = s.input(4);
    try (Runner runner = Runner.loaded(s.model(s.op("Neg", x)), SETTINGS)) {
      Arena arena = Arena.ofShared();
      Map<String, Tensor> inputs = Map.of(x, twos(arena, 4));
      boolean closed = runner.inspect(inputs, _ -> anotherThreadCloses(arena));
      assertThat(closed).isFalse();
      assertThat(anotherThreadCloses(arena)).isTrue();
      assertThatIllegalStateException()
          .isThrownBy(() -> runner.serve(inputs))
          .withMessageContaining("'" + x + "' has been freed");
    }
  }

  @Test
  void inputsOfManyArenasAreEachHeldOrCopied() {
    List<String> names = IntStream.range(0, 40).mapToObj(_ -> s.input(1)).toList();
    List<Arena> arenas = names.stream().map(_ -> Arena.ofShared()).toList();
    Map<String, Tensor> inputs = new HashMap<>();
    names.forEach(name -> inputs.put(name, twos(arenas.get(inputs.size()), 1)));
    try (Plan plan = OrtPlan.of(s.model(s.op("Sum", names.toArray(String[]::new))), SETTINGS);
        Tensors sum = plan.run(inputs)) {
      arenas.forEach(Arena::close);
      assertThat(sum.asMap().firstEntry().getValue().toFloats()).containsExactly(80);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {4, LARGE / 4, LARGE})
  void aClosedOutputCannotBeReadOrPassedOn(int count) {
    String x = s.input(count);
    String y = s.op("Neg", x);
    try (Plan plan = OrtPlan.of(s.model(y), SETTINGS)) {
      Tensors outputs = plan.run(s.samples());
      Tensor output = outputs.get(y);
      MemorySegment memory = output.data();
      Tensor kept = output.copy();
      outputs.close();
      assertThatIllegalStateException().isThrownBy(output::toFloats);
      assertThatIllegalStateException().isThrownBy(() -> plan.run(Map.of(x, output)));
      assertThat(memory.scope().isAlive()).as("left to the collector").isEqualTo(count == 4);
      assertThat(kept.getDouble(1)).isEqualTo(-s.samples().get(x).getDouble(1));
    }
  }

  @Test
  void anOutputThatIsClosedWhileItIsAnInputLastsForThatCall() {
    String x = s.input(LARGE);
    String y = s.op("Neg", x);
    try (Runner runner = Runner.loaded(s.model(y), SETTINGS)) {
      Tensors first = runner.serve(s.samples());
      Tensor output = first.get(y);
      MemorySegment memory = output.data();
      boolean alive =
          runner.inspect(
              Map.of(x, output),
              _ -> {
                first.close();
                return memory.scope().isAlive();
              });
      assertThat(alive).isTrue();
      assertThatIllegalStateException().isThrownBy(output::toFloats);
    }
  }

  @Test
  void largeOutputsShareNoMemoryAndOutliveThePlan() {
    String x = s.input(LARGE);
    String w = s.constant(twos(Arena.ofAuto(), LARGE));
    String y = s.op("Abs", x);
    Model model = s.model(x, w, y, s.op("Identity", y), s.op("Identity", x), s.op("Abs", w));
    Tensors kept;
    try (Arena arena = Arena.ofConfined();
        Plan plan = OrtPlan.of(model, SETTINGS)) {
      Map<String, Tensor> inputs = Map.of(x, twos(arena, LARGE));
      try (Tensors spoiled = plan.run(inputs)) {
        for (Tensor output : spoiled.asMap().values()) {
          assertThat(output.getDouble(0)).isEqualTo(2);
          output.data().fill((byte) 0);
        }
      }
      kept = plan.run(inputs);
      plan.run(s.samples()).close();
    }
    assertThat(kept.asMap().values().stream().flatMap(t -> Stream.of(t.getDouble(LARGE - 1))))
        .hasSize(6)
        .containsOnly(2.0);
    kept.close();
  }
}
