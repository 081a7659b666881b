package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Hopper's own product, which is never a step's first choice and so escapes the general tests. */
class WarpgroupKernelTest {
  /** Has a prologue, padding, a residual, and sizes that no tile divides. */
  static ModelCase network() {
    Net n = new Net(3);
    String x = n.conv(n.input(1, 8, 13, 11), 72, 1);
    String narrow = n.conv(n.op("Relu", n.batchNorm(x)), 24, 1);
    String wide = n.op("Gelu", n.conv(narrow, 136, 3));
    return n.build("warpgroups", n.op("Add", n.conv(wide, 72, 1), x));
  }

  private static List<Kernel> kernels(Schedule schedule, Random random) {
    List<Kernel> kernels = new ArrayList<>();
    for (Step step : schedule.steps()) {
      List<Variant> own = Families.WARPGROUP_GEMM.variants(step.operation(), OwnKernels.H100);
      Schedule alone =
          new Schedule(schedule.inputs(), schedule.outputs(), List.of(step), List.of());
      if (own.isEmpty()) {
        kernels.addAll(OwnKernels.of(alone, OwnKernels.H100, List::getFirst));
      } else {
        own.get(random.nextInt(own.size())).launches().get().forEach(k -> kernels.add((Kernel) k));
      }
    }
    assertThat(kernels).filteredOn(kernel -> kernel.name().equals("warpgroup_gemm")).hasSize(3);
    return kernels;
  }

  @Test
  @Tag("gxx")
  void agreesWithTheOracleInTheEmulator(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = network();
    Schedule schedule = test.lower(Style.FUSED);
    Random random = new Random(1);
    List<Emulator.Job> jobs =
        Stream.generate(
                () ->
                    new Emulator.Job(test.inputs(), kernels(schedule, random), schedule.outputs()))
            .limit(3)
            .toList();

    Map<String, Tensor> expected = test.expected();
    Emulator.run(jobs, folder)
        .forEach(outputs -> ModelCase.assertAgrees(test.name(), outputs, expected, Style.FUSED));
  }

  @Test
  @Tag("nvrtc")
  void compilesForHopperAndIsOfferedNowhereElse() {
    OnGpu.assumeNvrtc();
    Schedule schedule = network().lower(Style.FUSED);
    MachineCode code = new MachineCode(OwnKernels.H100, Map.of());

    assertThat(kernels(schedule, new Random(2)))
        .allSatisfy(
            kernel -> assertThat(code.get(kernel.source())).startsWith(0x7f, 'E', 'L', 'F'));
    assertThat(schedule.steps())
        .flatMap(
            step ->
                Families.WARPGROUP_GEMM.variants(step.operation(), new Target(100, 148, 232448)))
        .isEmpty();
  }
}
