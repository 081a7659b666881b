package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.OpenCases.OpenCase;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.OpenMemoryPlan;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.OpenKernel;
import io.lathe.internal.kernel.template.TemplateLaunch;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kernels that are compiled once, and given their sizes in each call, without a GPU. */
class OpenSizesTest {
  @Tag("gxx")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "stem 7x7",
        "squeeze and excite",
        "dense block",
        "lookups",
        "open attention",
        "a decoder's resizes",
        "positions from a mask",
        "reflections",
        "scores of all pairs",
        "rolled windows",
        "rotated and repeated keys",
        "shared and repeated parts",
        "plain recurrent layers"
      })
  void oneCompilationAgreesWithTheOracleAtOtherSizes(String name, @TempDir Path folder)
      throws Exception {
    Emulator.assumeAvailable(folder);
    OpenCase test =
        name.equals("open attention")
            ? OpenCases.attention()
            : OpenCases.of(Cases.named(name)).orElseThrow();
    OpenForms forms = test.lower(Style.FUSED).orElseThrow();

    List<Map<String, Tensor>> results =
        OpenEmulator.run(
            forms.general().model(),
            forms.general().schedule(),
            test.first().inputs(),
            test.calls().stream().map(ModelCase::inputs).toList(),
            folder);

    for (int i = 0; i < results.size(); i++) {
      ModelCase call = test.calls().get(i);
      ModelCase.assertAgrees("" + call.inputs(), results.get(i), call.expected(), Style.FUSED);
    }
  }

  @Test
  @Tag("nvrtc")
  void eachTemplateThatTakesOpenSizesCompiles() {
    OnGpu.assumeNvrtc();
    Map<String, String> sources = new TreeMap<>();
    for (OpenCase test : OpenCases.all().toList()) {
      for (OpenForms forms : test.lower(Style.FUSED).stream().toList()) {
        Schedule open = forms.general().schedule();
        // Large enough for the kernels that only pay on many rows.
        Binding typical = new Binding(largeSymbols(forms, test));
        Stream<Step> merged = new Merges(open, _ -> true).all().stream().map(Merges.Merge::step);
        Stream.concat(open.steps().stream(), merged)
            .flatMap(step -> OpenEmulator.variants(step.operation(), typical))
            .flatMap(variants -> variants.getFirst().launches().get().stream())
            .filter(OpenKernel.class::isInstance)
            .map(TemplateLaunch.class::cast)
            .forEach(kernel -> sources.putIfAbsent(kernel.name(), kernel.source()));
      }
    }

    List<byte[]> code =
        Parallel.map(
            List.copyOf(sources.values()), new MachineCode(OwnKernels.H100, Map.of())::get);

    assertThat(code).allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
    assertThat(sources.keySet())
        .contains("attention", "implicit_gemm", "persistent_gemm", "patch_conv", "first_conv");
  }

  private static Map<String, Long> largeSymbols(OpenForms forms, OpenCase test) {
    Map<String, Long> symbols =
        new TreeMap<>(
            forms.general().model().bind(Schedule.shapes(test.first().inputs())).orElseThrow());
    symbols.replaceAll((_, size) -> Math.max(size, 16));
    return symbols;
  }

  /** Sizes rise and fall, so a placement is reused, grown and dropped in turn. */
  @Test
  void buffersThatAreAliveTogetherNeverOverlap() {
    OpenCase test = OpenCases.of(Cases.named("dense block")).orElseThrow();
    OpenForms forms = test.lower(Style.FUSED).orElseThrow();
    Binding typical = OpenEmulator.bind(forms.general().model(), test.first().inputs());
    List<Launch> launches =
        forms.general().schedule().steps().stream()
            .map(
                step ->
                    OpenEmulator.variants(step.operation(), typical)
                        .findFirst()
                        .orElseThrow()
                        .getFirst())
            .flatMap(variant -> variant.launches().get().stream())
            .toList();
    OpenMemoryPlan plan = new OpenMemoryPlan(launches, typical);
    Random random = new Random(1);
    for (int call = 0; call < 200; call++) {
      Map<String, Long> symbols = new TreeMap<>();
      typical.symbols().forEach(name -> symbols.put(name, 16L << random.nextInt(6)));
      Binding sizes = new Binding(symbols);
      long[] needed = plan.buffers().stream().mapToLong(sizes::bytes).toArray();
      OpenMemoryPlan.Placement placement = plan.place(needed);
      assertThat(placement.arenaBytes()).isLessThan((64 << 20) + 3 * Arrays.stream(needed).sum());
      for (Launch launch : launches) {
        long end = 0;
        for (int buffer :
            launch.operands().stream()
                .map(view -> plan.buffers().indexOf(view.buffer()))
                .filter(index -> index >= 0 && needed[index] > 0)
                .distinct()
                .sorted(Comparator.comparingLong(placement::offset))
                .toList()) {
          assertThat(placement.offset(buffer)).isGreaterThanOrEqualTo(end);
          end = placement.offset(buffer) + needed[buffer];
        }
        assertThat(end).isLessThanOrEqualTo(placement.arenaBytes());
      }
    }
  }

  @Test
  void aRunTimeValueDividesAll32BitNumbersExactly() {
    Random random = new Random(1);
    for (int round = 0; round < 20_000; round++) {
      long divisor = 1 + (random.nextLong(Integer.MAX_VALUE) >> random.nextInt(31));
      long[] words = OpenKernel.encode(new long[] {divisor});
      long multiple = random.nextLong((1L << 32) / divisor) * divisor;
      for (long n : new long[] {multiple, multiple + divisor - 1, (1L << 32) - 1}) {
        long high = (n * (words[0] >>> 32)) >>> 32;
        assertThat((high + n) >> words[1]).as("%s / %s", n, divisor).isEqualTo(n / divisor);
      }
    }
  }
}
