package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OrtPlanTest {
  private final Sketch s = new Sketch();

  private static Tensor counting(DataType type, long... dims) {
    Tensor tensor = Tensor.zeros(type, Shape.of(dims));
    for (long i = 0; i < tensor.data().byteSize(); i++) {
      tensor.data().set(JAVA_BYTE, i, (byte) (type == DataType.BOOL ? i % 2 : 130 + i));
    }
    return tensor;
  }

  private static Tensor only(Tensors outputs) {
    return outputs.asMap().firstEntry().getValue();
  }

  private Tensor echo(Tensor tensor) {
    Sketch sketch = new Sketch();
    try (Plan plan = Reference.open(sketch.model(sketch.op("Identity", sketch.input(tensor))))) {
      return only(plan.run(sketch.samples()));
    }
  }

  @ParameterizedTest
  @EnumSource(
      names = {"U?INT(8|16|32|64)", "B?FLOAT(16|32|64)", "BOOL"},
      mode = EnumSource.Mode.MATCH_ANY)
  void numbersOfEveryTypePassBitForBitAndOutliveThePlan(DataType type) {
    for (long[] dims : new long[][] {{}, {2, 3}, {0, 3}}) {
      Tensor given = counting(type, dims);
      Tensor back = echo(given);
      assertThat(back.type()).isEqualTo(given.type());
      assertThat(back.data().mismatch(given.data())).isEqualTo(-1);
    }
  }

  @Test
  void stringsPass() {
    for (Tensor given :
        List.of(
            Tensor.ofStrings(Shape.of(2, 2), List.of("", "a\0b", "größe", "字😀")),
            Tensor.ofStrings(Shape.of(), List.of("one")),
            Tensor.ofStrings(Shape.of(0, 2), List.of()))) {
      Tensor back = echo(given);
      assertThat(back.shape()).isEqualTo(given.shape());
      assertThat(back.strings()).isEqualTo(given.strings());
    }
  }

  @Test
  void readOnlyAndUnalignedInputsPass() {
    MemorySegment odd = Arena.ofAuto().allocate(9, 8).asSlice(1);
    odd.copyFrom(MemorySegment.ofArray(new float[] {1, 2}));
    assertThat(echo(Tensor.wrap(DataType.FLOAT32, Shape.of(2), odd.asReadOnly())).toFloats())
        .containsExactly(1, 2);
  }

  @ParameterizedTest
  @EnumSource(
      names = {"FLOAT8.*", "U?INT[24]"},
      mode = EnumSource.Mode.MATCH_ANY)
  void narrowTypesMeanTheSameToOnnxRuntime(DataType type) {
    Sketch recent = new Sketch(25, 1);
    Tensor given = counting(type, 15);
    String wide = recent.op("Cast", with("to", 1), recent.input(given));
    String back = recent.op("Cast", with("to", type.onnxCode()), wide);
    try (Plan plan = Reference.open(recent.model(wide, back))) {
      Tensors outputs = plan.run(recent.samples());
      assertThat(outputs.get(wide).toFloats()).isEqualTo(given.toFloats());
      assertThat(outputs.get(back).type()).isEqualTo(given.type());
      Tensor padded = Tensor.ofNarrow(type, given.shape(), given::getDouble);
      assertThat(outputs.get(back).data().mismatch(padded.data())).isEqualTo(-1);
    }
  }

  @Test
  void anInitializerThatIsAnInputCanBeOverriddenOrLeft() {
    String w = s.overridable(3);
    Model model = s.model(s.op("Identity", w));
    try (Plan plan = Reference.open(model)) {
      assertThat(only(plan.run(s.samples())).toFloats()).isEqualTo(s.samples().get(w).toFloats());
      assertThat(only(plan.run(Map.of())).toFloats())
          .isEqualTo(model.onnx().graph().initializers().get(w).toFloats());
    }
  }

  @Test
  void aNewerIrVersionAloneIsNoObstacle(@TempDir Path folder) {
    OnnxModel model = s.build(s.op("Neg", s.input(Tensor.of(Shape.of(1), 2))));
    Path file = folder.resolve("new.onnx");
    OnnxWriter.write(new OnnxModel(99, model.opsets(), model.graph(), model.rest()), file);
    try (Plan plan = Reference.open(Model.read(file))) {
      assertThat(only(plan.run(s.samples())).toFloats()).containsExactly(-2);
    }
  }

  @Test
  void aFileWithAnyNameOpens(@TempDir Path folder) {
    Model model = s.model(s.op("Neg", s.input(Tensor.of(Shape.of(1), 2))));
    model.write(folder.resolve("my model.ort"));
    try (Plan plan = Reference.open(Model.read(folder.resolve("my model.ort")))) {
      assertThat(only(plan.run(s.samples())).toFloats()).containsExactly(-2);
    }
  }

  @Test
  void aRefusedModelIsBadInput() {
    String x = s.input(2);
    s.op("NoSuchOperator", x);
    Model model = s.model(s.op("Neg", x));
    assertThatThrownBy(() -> Reference.open(model))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("ONNX Runtime refuses the model")
        .hasMessageContaining("NoSuchOperator")
        .hasMessageNotContaining("Error code");
  }

  @Test
  void aFailedCallNamesTheNodeAndLeavesThePlanWorking() {
    String x = s.batchInput(2, 3);
    try (Plan plan = Reference.open(s.model(s.op("Reshape", x, s.longs(6))))) {
      assertThatThrownBy(() -> plan.run(Map.of(x, s.uniform(0, 1, 5, 3))))
          .isInstanceOf(BadInputException.class)
          .hasMessageContainingAll("Reshape_0", "cannot be reshaped")
          .hasMessageNotContainingAny("onnxruntime::", ".h:", ".cc:");
      assertThat(only(plan.run(s.samples())).shape()).isEqualTo(Shape.of(6));
    }
  }

  @Test
  void eachThreadGetsItsOwnAnswersUntilThePlanCloses() throws Exception {
    int threads = 16;
    String x = s.input(1);
    Plan plan = Reference.open(s.model(s.op("Neg", x)));
    CountDownLatch busy = new CountDownLatch(threads);
    List<Future<?>> calls = new ArrayList<>();
    try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
      for (int thread = 1; thread <= threads; thread++) {
        float value = thread;
        Map<String, Tensor> inputs = Map.of(x, Tensor.of(Shape.of(1), value));
        Runnable untilClosed =
            () -> {
              for (int call = 0; true; call++) {
                assertThat(only(plan.run(inputs)).toFloats()).containsExactly(-value);
                if (call == 20) {
                  busy.countDown();
                }
              }
            };
        calls.add(
            pool.submit(
                () -> assertThatThrownBy(untilClosed::run).hasMessage("the plan is closed")));
      }
      boolean allRan = busy.await(1, TimeUnit.MINUTES);
      plan.close();
      plan.close();
      for (Future<?> call : calls) {
        call.get();
      }
      assertThat(allRan).isTrue();
    }
  }
}
