package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Its blocks wait for each other and for the copy engine, which the emulator cannot follow. */
class PersistentKernelTest {
  /** No tile divides it, and each block gets several tiles, an odd number for some. */
  static ModelCase product(long rows, long depth, long columns) {
    Net n = new Net(5);
    String x = n.linear(n.input(rows, 8), depth);
    String y = n.op("Gelu", n.linear(x, columns));
    return n.build("product", n.op("Add", y, n.input(rows, columns)));
  }

  private static Operation operation(ModelCase test) {
    return test.lower(Style.FUSED).steps().get(1).operation();
  }

  /** The rows lie far from 0. With {@code kept}, the product's result is read again. */
  private static ModelCase normed(long rows, long depth, long columns, boolean kept) {
    Net n = new Net(6);
    String x = n.op("Add", n.linear(n.linear(n.input(rows, 8), depth), columns), n.scalar(3));
    String sum = n.op("Add", x, n.input(rows, columns));
    String norm = n.op("LayerNormalization", sum, n.weight(1, columns), n.weight(0.3, columns));
    return n.build("normed", kept ? n.op("Add", n.linear(norm, columns), sum) : norm);
  }

  private static Operation withNorm(ModelCase test) {
    return Merges.conceivable(test.lower(Style.FUSED)).stream()
        .filter(each -> ((Merged) each).neighbours().keySet().equals(Set.of(MergeRole.POST_NORM)))
        .findFirst()
        .orElseThrow();
  }

  @ParameterizedTest
  @CsvSource({"1025, 64, 96", "20011, 200, 352"})
  @Tag("gpu")
  void everyVariantAgreesWithTheOracle(long rows, long depth, long columns) {
    ModelCase test = product(rows, depth, columns);
    assertAllAgree(test, operation(test), Families.PERSISTENT_GEMM);
  }

  @Test
  @Tag("gpu")
  void everyVariantWithResidentWeightsAgreesWithTheOracle() {
    ModelCase test = product(20011, 328, 352);
    assertAllAgree(test, operation(test), Families.RESIDENT_GEMM);
  }

  @ParameterizedTest
  @CsvSource({"515, 72, 96, false", "9001, 648, 384, true", "1031, 200, 1024, false"})
  @Tag("gpu")
  void everyVariantWithANormAgreesWithTheOracle(long rows, long depth, long columns, boolean kept) {
    ModelCase test = normed(rows, depth, columns, kept);
    assertAllAgree(test, withNorm(test), Families.NORMED_GEMM);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theResultBeforeANormIsWrittenOnlyIfOthersReadIt(boolean kept) {
    assertThat(withNorm(normed(515, 72, 96, kept)).outputs()).hasSize(kept ? 2 : 1);
  }

  private static void assertAllAgree(ModelCase test, Operation operation, Family family) {
    OnGpu.assumeAGpu();
    Target target = Backend.of(Style.FUSED, Map.of()).catalog().target();
    assumeTrue(target.capability() == 90, "the kernel is for sm_90");
    Map<String, Tensor> expected = test.expected();
    List<Variant> variants = family.variants(operation, target);

    List<String> failures =
        Parallel.map(
            variants,
            variant -> {
              try (CudaPlan plan =
                  OnGpu.plan(test, Style.FUSED, Map.of(Task.key(operation), variant.id()))) {
                assertThat(plan.prepare(Schedule.shapes(test.inputs())).variants())
                    .contains(variant.id());
                ModelCase.assertAgrees("", plan.run(test.inputs()).asMap(), expected, Style.FUSED);
                return "";
              } catch (RuntimeException | AssertionError e) {
                return variant.id() + ": " + e;
              }
            });

    assertThat(failures).isNotEmpty().containsOnly("");
  }

  @Test
  @Tag("nvrtc")
  void theKernelsWithResidentWeightsAndWithANormCompile() {
    OnGpu.assumeNvrtc();
    Map.of(
            Families.RESIDENT_GEMM, operation(product(20011, 328, 352)),
            Families.NORMED_GEMM, withNorm(normed(515, 72, 384, true)))
        .forEach(
            (family, operation) -> {
              Variant first = family.variants(operation, OwnKernels.H100).getFirst();
              Kernel kernel = (Kernel) first.launches().get().getLast();
              assertThat(new MachineCode(OwnKernels.H100, Map.of()).get(kernel.source()))
                  .startsWith(0x7f, 'E', 'L', 'F');
            });
  }

  @Test
  @Tag("nvrtc")
  void compilesForHopper() {
    OnGpu.assumeNvrtc();
    Variant first =
        Families.PERSISTENT_GEMM
            .variants(operation(product(2000, 72, 96)), OwnKernels.H100)
            .getFirst();
    Kernel kernel = (Kernel) first.launches().get().getLast();

    assertThat(new MachineCode(OwnKernels.H100, Map.of()).get(kernel.source()))
        .startsWith(0x7f, 'E', 'L', 'F');
    assertThat(kernel.tensors().getFirst().axes())
        .extracting(Kernel.Axis::size)
        .containsExactly(72L, 2000L);
  }
}
