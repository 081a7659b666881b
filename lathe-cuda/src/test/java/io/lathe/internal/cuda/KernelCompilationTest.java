package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("nvrtc")
class KernelCompilationTest {
  @BeforeAll
  static void needsNvrtc() {
    OnGpu.assumeNvrtc();
  }

  private static Variant splitIfPossible(List<Variant> variants) {
    return variants.stream()
        .filter(v -> v.id().endsWith("splits=3"))
        .findFirst()
        .orElse(variants.getFirst());
  }

  /** Only a plan in FP32 has channels-first images, and batched products without tensor cores. */
  private static Stream<Style> styles(ModelCase test) {
    return test.name().matches("depthwise 3x3|batched products of several tiles")
        ? Stream.of(Style.FUSED, Style.PLAIN)
        : Stream.of(Style.FUSED);
  }

  @ParameterizedTest(name = "sm_{0}")
  @CsvSource({"75, 40, 65536", "80, 108, 166912", "89, 58, 101376", "90, 132, 232448"})
  void everyTemplateCompiles(int capability, int multiprocessors, int sharedBytes) {
    Target target = new Target(capability, multiprocessors, sharedBytes);
    List<Kernel> kernels =
        Cases.all().stream()
            .flatMap(test -> styles(test).map(test::lower))
            .flatMap(s -> OwnKernels.of(s, target, KernelCompilationTest::splitIfPossible).stream())
            .toList();
    List<String> sources =
        Stream.concat(
                kernels.stream().map(Kernel::source),
                Stream.of("noise.cu", "difference.cu", "checksum.cu")
                    .flatMap(
                        name ->
                            Stream.of(ElementType.F16, ElementType.F8)
                                .map(type -> Sources.file(name, type))))
            .distinct()
            .toList();

    List<byte[]> code = Parallel.map(sources, new MachineCode(target, Map.of())::get);

    assertThat(code).allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
    assertThat(kernels.stream().map(Kernel::name))
        .containsAll(
            Families.ALL.stream()
                .map(Family::name)
                .filter(
                    name ->
                        !name.matches(
                            "(warpgroup|persistent|resident|normed|latency)_gemm|patch_.*|gate"))
                .toList())
        .contains("transpose", "direct_attention");
    assertThat(kernels).allMatch(kernel -> kernel.grid().sharedBytes() <= sharedBytes);
  }

  @Test
  void anErrorCarriesTheCompilersMessage() {
    assertThatThrownBy(() -> new MachineCode(OwnKernels.H100, Map.of()).get("int x = nothing;"))
        .isInstanceOf(CudaException.class)
        .hasMessageContaining("\"nothing\" is undefined");
  }

  @Test
  void anUnknownArchitectureNamesTheRemedy() {
    assertThatThrownBy(() -> new MachineCode(new Target(990, 1, 1), Map.of()).get(""))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("sm_990", "newer NVRTC");
  }
}
