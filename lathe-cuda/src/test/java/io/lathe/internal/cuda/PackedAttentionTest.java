package io.lathe.internal.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.PackedCases;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.PackedAttention;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The kernels for packed sequences, against the oracle on masked attention. */
class PackedAttentionTest {
  /** With one multiprocessor, resident blocks take many items. */
  private static final Target TINY = new Target(90, 1, 232448);

  /** A variant, by the end of its id, in a style. */
  private record Form(Style style, String ending) {}

  private static final List<Form> FORMS =
      List.of(
          new Form(Style.FUSED, "warps=4x1 keys=64 step=64 edge=32 resident=0"),
          new Form(Style.FUSED, "warps=2x2 keys=128 step=32 edge=16 resident=1"),
          new Form(Style.PLAIN, "tiled share=2"),
          new Form(Style.PLAIN, "direct"));

  /** Three groups of 32 sequences, with lengths on both sides of the tiles' edges. */
  private static PackedCases ragged(long heads, long size, boolean causal) {
    IntStream many = new Random(1).ints(63, 1, 4);
    int[] lengths =
        IntStream.concat(IntStream.of(17, 64, 1, 131), IntStream.concat(many, IntStream.of(65, 32)))
            .toArray();
    return new PackedCases(heads, size, size, causal, lengths);
  }

  /** Returns the case with NaN in the third sequence and in the last. */
  private static ModelCase poisoned(PackedCases layout) {
    ModelCase clean = layout.build("ragged");
    Map<String, Tensor> inputs = new HashMap<>(clean.inputs());
    inputs.compute("in0", (_, x) -> poison(x, layout));
    return clean.with(inputs);
  }

  private static Tensor poison(Tensor byToken, PackedCases layout) {
    int[] offsets = layout.offsets();
    float[] values = byToken.toFloats();
    int width = values.length / offsets[offsets.length - 1];
    for (int b : new int[] {2, offsets.length - 2}) {
      Arrays.fill(values, offsets[b] * width, offsets[b + 1] * width, Float.NaN);
    }
    return Tensor.of(byToken.shape(), values);
  }

  private static PackedAttention operation(Schedule schedule) {
    return schedule.steps().stream()
        .map(Step::operation)
        .filter(PackedAttention.class::isInstance)
        .map(PackedAttention.class::cast)
        .findFirst()
        .orElseThrow();
  }

  private static Emulator.Job job(ModelCase test, Form form) {
    Schedule schedule = test.lower(form.style);
    Variant variant =
        Families.ALL.stream()
            .flatMap(family -> family.variants(operation(schedule), TINY).stream())
            .filter(each -> each.id().endsWith(form.ending))
            .findFirst()
            .orElseThrow();
    List<Kernel> kernels = new ArrayList<>(OwnKernels.of(schedule, TINY, List::getFirst));
    kernels.replaceAll(
        kernel ->
            kernel.name().endsWith("attention")
                ? (Kernel) variant.launches().get().getLast()
                : kernel);
    return new Emulator.Job(test.inputs(), kernels, schedule.outputs());
  }

  @ParameterizedTest
  @CsvSource({"2, 16, false", "1, 24, true"})
  @Tag("gxx")
  void eachSequenceSeesOnlyItself(long heads, long size, boolean causal, @TempDir Path folder)
      throws Exception {
    Emulator.assumeAvailable(folder);
    PackedCases layout = ragged(heads, size, causal);
    ModelCase test = poisoned(layout);
    Map<String, Tensor> expected = new HashMap<>(layout.build("clean").expected());
    expected.replaceAll((_, clean) -> poison(clean, layout));

    List<Map<String, Tensor>> results =
        Emulator.run(FORMS.stream().map(form -> job(test, form)).toList(), folder);

    for (int i = 0; i < FORMS.size(); i++) {
      ModelCase.assertAgrees(FORMS.get(i).ending, results.get(i), expected, FORMS.get(i).style);
    }
  }

  @Test
  void readsOneProjectionInPlaceAndChecksForOverflow() {
    PackedAttention attention = operation(ragged(2, 32, false).build("ragged").lower(Style.FUSED));
    Catalog catalog =
        CudaFamilies.catalog(
            Style.FUSED, OwnKernels.H100, (_, compile) -> compile.get(), List.of());

    assertThat(attention.keys().buffer()).isEqualTo(attention.queries().buffer());
    assertThat(catalog.candidates(attention).getFirst().launches().get())
        .singleElement()
        .satisfies(
            kernel ->
                assertThat(((Kernel) kernel).source())
                    .contains("MAY_OVERFLOW = 1", "Storage = half"));
  }

  @Test
  void trialsGetValidOffsetsOfRaggedSequences() {
    int[] even = IntStream.range(0, 32).map(_ -> 20).toArray();
    PackedAttention attention =
        operation(new PackedCases(1, 8, 8, false, even).build("even").lower(Style.FUSED));

    int[] offsets =
        attention.trialContents().get(attention.offsets().buffer()).data().toArray(JAVA_INT);

    assertThat(offsets).hasSize(33).startsWith(0).endsWith(640).isSorted().doesNotHaveDuplicates();
    assertThat(IntStream.range(0, 32).map(b -> offsets[b + 1] - offsets[b]))
        .anyMatch(length -> length > 40)
        .anyMatch(length -> length < 10);
  }

  @ParameterizedTest
  @CsvSource({"FUSED, 32, false", "FUSED, 64, true", "PLAIN, 64, false"})
  @Tag("gpu")
  void everyVariantAgreesWithTheOracle(Style style, long size, boolean causal) {
    OnGpu.assumeAGpu();
    // So many heads give resident blocks several items each.
    ModelCase test = ragged(48, size, causal).build("ragged");
    PackedAttention attention = operation(test.lower(style));
    Map<String, Tensor> expected = test.expected();
    Target target = Backend.of(style, Map.of()).catalog().target();
    List<Variant> variants =
        Families.ALL.stream()
            .flatMap(family -> family.variants(attention, target).stream())
            .toList();

    List<String> ran =
        Parallel.map(
            variants,
            variant -> {
              try (CudaPlan plan =
                  OnGpu.plan(test, style, Map.of(Task.key(attention), variant.id()))) {
                assertThat(plan.prepare(Schedule.shapes(test.inputs())).variants())
                    .contains(variant.id());
                ModelCase.assertAgrees(
                    variant.id(), plan.run(test.inputs()).asMap(), expected, style);
                return variant.id();
              }
            });

    assertThat(ran).hasSizeGreaterThan(2);
  }
}
