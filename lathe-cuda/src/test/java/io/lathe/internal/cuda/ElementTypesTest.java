package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The templates that hold halves themselves work with a type that they have never heard of. */
class ElementTypesTest {
  private static final Catalog CATALOG =
      CudaFamilies.catalog(Style.FUSED, OwnKernels.H100, (_, compile) -> compile.get(), List.of());

  /** The bound for FP16, times the three bits that BF16 lacks. */
  private static final double TOLERANCE = 8 * 8e-3;

  private static Stream<Pick> picks(ModelCase test, String... kinds) {
    List<Pick> all = Pick.random(test, CATALOG, 1, _ -> Families.ALL);
    return Stream.of(kinds)
        .map(
            kind ->
                all.stream().filter(pick -> pick.kind().equals(kind)).findFirst().orElseThrow());
  }

  private static ModelCase merged(String name) {
    return MergedCases.all(1).stream()
        .filter(test -> test.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private static Stream<Pick> emulated() {
    return Stream.of(
            picks(
                merged("gated"),
                "gate[PROJECT]",
                "patch_depthwise[EXPAND, REDUCE]",
                "depthwise[]",
                "warpgroup_gemm[]"),
            picks(merged("stem"), "first_conv[POOL]"),
            picks(merged("normed"), "latency_gemm[NORM]", "implicit_gemm[]"),
            picks(Cases.named("attention with a bias"), "attention[]"))
        .flatMap(picks -> picks);
  }

  @Test
  @Tag("nvrtc")
  void compileForBfloat16WithNoInstructionOfFp16() {
    OnGpu.assumeNvrtc();
    SortedMap<String, String> headers = HalfType.BFLOAT16.headers();
    headers.compute("elements.cuh", (_, text) -> text.replace("\"f16\"", "\"unknown\""));
    List<String> sources =
        Stream.of(
                emulated(),
                picks(merged("pooled"), "patch_conv[]"),
                picks(PersistentKernelTest.product(1025, 64, 96), "persistent_gemm[]"))
            .flatMap(picks -> picks)
            .map(pick -> HalfType.BFLOAT16.source(pick.own().getLast().source()))
            .toList();

    assertThat(Parallel.map(sources, source -> Nvrtc.get().compile(source, headers, "sm_90a")))
        .hasSize(10)
        .allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
  }

  @Test
  @Tag("gxx")
  void agreeWithTheOracleInBfloat16(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<Pick> picks = emulated().toList();

    List<Map<String, Tensor>> results =
        Emulator.run(
            picks.stream().map(pick -> pick.job(CATALOG)).toList(), folder, HalfType.BFLOAT16);

    for (int i = 0; i < picks.size(); i++) {
      ModelCase.assertAgrees(
          picks.get(i).toString(), results.get(i), picks.get(i).test().expected(), TOLERANCE);
    }
  }
}
