package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.LayoutCases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.BatchSlice;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Layout operators cost no kernels of their own, and change no result. */
class IndexFusionTest {
  private static List<String> kinds(ModelCase test) {
    return test.lower(Style.FUSED).steps().stream()
        .map(Step::operation)
        .filter(operation -> !operation.output().isStatus())
        .map(operation -> operation.getClass().getSimpleName())
        .toList();
  }

  private static Schedule apart(ModelCase test) {
    return test.lowerApart(Style.FUSED, Schedule.shapes(test.inputs()));
  }

  @Test
  void aRotationAndARepeatAreOneKernelThatReadsWholeVectors() {
    assertThat(kinds(LayoutCases.rotary())).containsExactly("MatMul", "Elementwise");
    String source =
        OwnKernels.of(LayoutCases.rotary().lower(Style.FUSED), OwnKernels.H100, List::getFirst)
            .getLast()
            .source();
    assertThat(source).contains("fetch<8>").doesNotContainPattern("fetch<[124]>");
  }

  @Test
  void rollsAndWindowsFoldAndTheBatchStillRunsInSlices() {
    ModelCase test = LayoutCases.windows();
    assertThat(kinds(test)).containsExactly("Norm", "Elementwise", "MatMul", "Norm");
    assertThat(BatchSlice.of(apart(test), 2)).isPresent();
    assertThat(BatchSlice.of(test.lower(Style.FUSED), 2)).isPresent();
  }

  @Test
  void aShuffleIsPartOfTheConvolutionAfterIt() {
    assertThat(kinds(LayoutCases.shuffle()))
        .containsExactly("Pooling", "Convolution", "Convolution", "Elementwise");
  }

  @Test
  void largePatchesAreRowsOfAMatrix() {
    assertThat(kinds(LayoutCases.patches())).contains("MatMul").doesNotContain("Convolution");
  }

  @Test
  void attentionMakesItsOwnBiasOfConstantsAndIsSlicedOnlyBetweenImages() {
    Schedule schedule = LayoutCases.maskedWindows().lower(Style.FUSED);
    assertThat(kinds(LayoutCases.maskedWindows())).containsOnlyOnce("Attention");
    assertThat(schedule.steps())
        .filteredOn(step -> step.operation() instanceof Elementwise)
        .noneMatch(step -> step.operation().output().dims().dim(-1).is(9));
    assertThat(BatchSlice.of(schedule, 2)).isPresent();
    assertThat(BatchSlice.of(schedule, 4)).isEmpty();
  }

  @Test
  void muchWorkIsNotRepeatedForEachReader() {
    Net n = new Net(1);
    String x = n.input(64, 1, 1024);
    for (int i = 0; i < 10; i++) {
      x = n.op("Sin", n.op("Tanh", x));
    }
    ModelCase test = n.build("broadcast", n.op("Add", x, n.input(1, 512, 1)));
    assertThat(kinds(test)).containsExactly("Elementwise", "Elementwise");
  }

  @Test
  void aBadIndexIsStillFoundWhereNothingReadsItsRow() {
    Net n = new Net(1);
    String rows = n.op("Gather", n.weight(1, 4, 8), n.input(Tensor.ofLongs(Shape.of(3), 1, 2, 9)));
    ModelCase test = n.build("unread", n.op("Relu", n.op("Slice", rows, n.longs(0), n.longs(2))));
    assertThat(kinds(test)).hasSize(2);
  }

  @Test
  @Tag("gxx")
  void randomChainsAgreeWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<ModelCase> cases =
        LongStream.range(0, Integer.getInteger("lathe.graphs", 24))
            .mapToObj(LayoutCases::random)
            .toList();
    List<Emulation.Call> calls =
        cases.stream()
            .map(test -> new Emulation.Call(test.lower(Style.FUSED), test.inputs()))
            .toList();
    List<Map<String, Tensor>> results = Emulation.run(calls, folder);

    for (int i = 0; i < cases.size(); i++) {
      ModelCase.assertAgrees(
          cases.get(i).name(), results.get(i), cases.get(i).expected(), Style.FUSED);
    }
    assertThat(2 * calls.stream().mapToInt(call -> call.schedule().steps().size()).sum())
        .isLessThan(cases.stream().mapToInt(test -> apart(test).steps().size()).sum());
  }
}
