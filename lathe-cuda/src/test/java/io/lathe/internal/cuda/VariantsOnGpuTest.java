package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.kernel.BodyCases;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every style and every family against the oracle. All failures are reported, not the first. */
class VariantsOnGpuTest extends OnGpu {
  private record Run(
      ModelCase test, Map<String, Tensor> expected, Style style, Map<String, String> choices) {}

  private final Set<String> used = ConcurrentHashMap.newKeySet();

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "HALF", "FUSED"})
  void untunedPlansAgreeWithTheOracle(Style style) {
    assertAllAgree(
        Cases.all().stream().map(test -> new Run(test, test.expected(), style, Map.of())).toList());
  }

  @Test
  void theBodiesOfOperatorsAgreeWithTheOracle() {
    assertAllAgree(
        BodyCases.all().stream()
            .map(
                test ->
                    new Run(
                        test,
                        test.expected(),
                        BodyCases.suitsHalves(test) ? Style.FUSED : Style.PLAIN,
                        Map.of()))
            .toList());
  }

  /** Apart from the others, so that it can run under compute-sanitizer. */
  @Test
  void randomGraphsAgreeWithTheOracle() {
    List<Run> runs = new ArrayList<>();
    for (ModelCase test :
        IntStream.range(0, Integer.getInteger("lathe.graphs", 48))
            .mapToObj(Cases::random)
            .toList()) {
      Map<String, Tensor> expected = test.expected();
      Stream.of(Style.PLAIN, Style.HALF, Style.FUSED)
          .forEach(style -> runs.add(new Run(test, expected, style, Map.of())));
    }
    assertAllAgree(runs);
  }

  @Test
  void theFirstAndARandomVariantOfEveryFamilyAgreeWithTheOracle() {
    Catalog catalog = Backend.of(Style.FUSED, Map.of()).catalog();
    Random random = new Random(1);
    List<Run> runs = new ArrayList<>();
    for (ModelCase test :
        Stream.concat(Cases.all().stream(), Stream.of(WarpgroupKernelTest.network())).toList()) {
      Map<String, Tensor> expected = test.expected();
      for (Step step : test.lower(Style.FUSED).steps()) {
        for (Family family : catalog.contenders(step.operation())) {
          List<Variant> variants = family.variants(step.operation(), catalog.target());
          if (variants.size() > 1) {
            for (int index : new int[] {0, 1 + random.nextInt(variants.size() - 1)}) {
              Map<String, String> choice =
                  Map.of(Task.key(step.operation()), variants.get(index).id());
              runs.add(new Run(test, expected, Style.FUSED, choice));
            }
          }
        }
      }
    }

    assertAllAgree(runs);

    assertThat(used).anyMatch(id -> id.endsWith(" compiled"));
    assertThat(used.stream().anyMatch(id -> id.startsWith("warpgroup_gemm")))
        .isEqualTo(catalog.target().capability() == 90);
    for (String kind :
        List.of(
            "cudnn fused",
            "cudnn bare",
            "cublaslt fused",
            "cublaslt bare",
            "implicit_gemm",
            "depthwise",
            "first_conv",
            "direct_conv",
            "reduce")) {
      assertThat(used).as(kind).anyMatch(id -> id.startsWith(kind));
    }
  }

  private void assertAllAgree(List<Run> runs) {
    List<String> failures =
        Parallel.map(runs, this::failure).stream().filter(f -> !f.isEmpty()).toList();
    assertThat(failures)
        .withFailMessage(
            () ->
                failures.size() + " of " + runs.size() + " failed:\n" + String.join("\n", failures))
        .isEmpty();
  }

  private String failure(Run run) {
    String label = run.test + " " + run.style + " " + run.choices.values();
    try (CudaPlan plan = plan(run.test, run.style, run.choices)) {
      Program program;
      try {
        program = plan.prepare(Schedule.shapes(run.test.inputs()));
      } catch (CudaException e) {
        // cuDNN may decline an engine that it proposed itself.
        return run.choices.values().stream().anyMatch(id -> id.startsWith("cudnn"))
            ? ""
            : label + ": " + e;
      }
      assertThat(program.variants()).as(label).containsAll(run.choices.values());
      // The second call shows what the first left behind, such as a counter that was not reset.
      for (int call = 0; call < 2; call++) {
        ModelCase.assertAgrees(
            label + program.variants(),
            plan.run(run.test.inputs()).asMap(),
            run.expected,
            run.style);
      }
      used.addAll(program.variants());
      return "";
    } catch (RuntimeException | AssertionError e) {
      return label + ": " + e;
    }
  }
}
