package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

  @ParameterizedTest
  @CsvSource({"1025, 64, 96", "20011, 200, 352"})
  @Tag("gpu")
  void everyVariantAgreesWithTheOracle(long rows, long depth, long columns) {
    OnGpu.assumeAGpu();
    Target target = Backend.of(Style.FUSED, Map.of()).catalog().target();
    assumeTrue(target.capability() == 90, "the kernel is for sm_90");
    ModelCase test = product(rows, depth, columns);
    Operation operation = operation(test);
    Map<String, Tensor> expected = test.expected();
    List<Variant> variants = Families.PERSISTENT_GEMM.variants(operation, target);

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
