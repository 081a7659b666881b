package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Merged steps, and the kernels that only tuning picks, against the oracle. */
class MergedKernelsTest {
  private static final Catalog CATALOG =
      CudaFamilies.catalog(Style.FUSED, OwnKernels.H100, (_, compile) -> compile.get(), List.of());

  private static final List<Family> SPECIALISTS =
      List.of(Families.PATCH_CONV, Families.PATCH_DEPTHWISE, Families.LATENCY_GEMM);

  private static List<Pick> picks(ModelCase test, Catalog catalog, int each) {
    return Pick.random(
        test, catalog, each, op -> op instanceof Merged ? Families.MERGING : SPECIALISTS);
  }

  private static Stream<ModelCase> cases() {
    return MergedCases.all(1).stream();
  }

  @Test
  void theCasesReachEveryKindOfMerge() {
    assertThat(cases().flatMap(test -> picks(test, CATALOG, 1).stream()).map(Pick::kind))
        .contains(
            "first_conv[POOL]",
            "gate[PROJECT]",
            "implicit_gemm[POOL]",
            "latency_gemm[]",
            "latency_gemm[NORM]",
            "patch_conv[]",
            "patch_conv[POOL]",
            "patch_depthwise[]",
            "patch_depthwise[EXPAND]",
            "patch_depthwise[PROJECT]",
            "patch_depthwise[EXPAND, PROJECT]",
            "patch_depthwise[EXPAND, REDUCE]",
            "warpgroup_gemm[POOL]");
  }

  /** The emulator cannot follow the copy engine, and so not {@code patch_conv}. */
  @ParameterizedTest
  @MethodSource("cases")
  @Tag("gxx")
  void agreeWithTheOracleInTheEmulator(ModelCase test, @TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<Pick> picks =
        picks(test, CATALOG, Integer.getInteger("lathe.variants", 1)).stream()
            .filter(pick -> !pick.kind().startsWith("patch_conv"))
            .toList();
    List<Emulator.Job> jobs = picks.stream().map(pick -> pick.job(CATALOG)).toList();
    Map<String, Tensor> expected = test.expected();
    List<Map<String, Tensor>> results = Emulator.run(jobs, folder);
    for (int i = 0; i < picks.size(); i++) {
      ModelCase.assertAgrees(picks.get(i).toString(), results.get(i), expected, Style.FUSED);
    }
  }

  @ParameterizedTest(name = "sm_{0}")
  @CsvSource({"75, 40, 65536", "90, 132, 232448"})
  @Tag("nvrtc")
  void compile(int capability, int multiprocessors, int sharedBytes) {
    OnGpu.assumeNvrtc();
    Target target = new Target(capability, multiprocessors, sharedBytes);
    Catalog catalog =
        CudaFamilies.catalog(Style.FUSED, target, (_, compile) -> compile.get(), List.of());
    Map<String, String> sources = new HashMap<>();
    cases()
        .flatMap(test -> picks(test, catalog, 1).stream())
        .forEach(pick -> sources.put(pick.kind(), pick.own().getLast().source()));
    assertThat(Parallel.map(List.copyOf(sources.values()), new MachineCode(target, Map.of())::get))
        .hasSizeGreaterThan(8)
        .allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
  }

  @Test
  @Tag("gpu")
  void agreeWithTheOracleOnTheGpu() {
    OnGpu.assumeAGpu();
    Backend backend = Backend.of(Style.FUSED, Map.of());
    Catalog catalog = backend.catalog();
    List<ModelCase> cases = Stream.concat(cases(), MergedCases.all(131).stream()).toList();
    IdentityHashMap<ModelCase, Map<String, Tensor>> expected = new IdentityHashMap<>();
    cases.forEach(test -> expected.put(test, test.expected()));
    int each = Integer.getInteger("lathe.variants", 3);
    List<Pick> picks = cases.stream().flatMap(test -> picks(test, catalog, each).stream()).toList();
    List<String> failures =
        Parallel.map(
            picks, pick -> pick.failure(backend, pick.choices(), expected.get(pick.test())));
    assertThat(failures).isNotEmpty().filteredOn(failure -> !failure.isEmpty()).isEmpty();
  }
}
