package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Peaks;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A plan keeps in FP32 just what a repaired model does. */
class MixedPlanTest {
  private final Net n = new Net(4);
  private final String small = n.op("Relu", n.conv(n.input(n.noise(20, 0, 2, 8, 5, 7)), 16, 3));
  private final String huge = n.op("Relu", n.op("Conv", small, n.weight(5e3, 16, 16, 1, 1)));
  private final String back = n.op("Conv", huge, n.weight(1e-6, 16, 16, 1, 1));
  private final ModelCase original = n.build("overflow", n.conv(n.conv(back, 16, 3), 8, 1));

  private ModelCase repaired() {
    Peaks peaks = new Peaks(original.model());
    Set<String> unfit =
        peaks.unfit(new ModelCase("peaks", peaks.model(), original.inputs()).expected());
    return new ModelCase(
        "repaired", HalfPrecision.convert(original.model(), unfit).model(), original.inputs());
  }

  @Test
  @Tag("gxx")
  void agreesWithTheOracleInTheEmulatorWhereFp16Overflows(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    Schedule mixed = repaired().lower(Style.MIXED);
    List<Emulator.Job> jobs =
        Stream.of(original.lower(Style.FUSED), mixed)
            .map(
                s ->
                    new Emulator.Job(
                        original.inputs(),
                        OwnKernels.of(s, OwnKernels.H100, List::getFirst),
                        s.outputs()))
            .toList();
    List<Map<String, Tensor>> outputs = Emulator.run(jobs, folder);

    assertThatThrownBy(
            () -> ModelCase.assertAgrees("", outputs.getFirst(), original.expected(), Style.FUSED))
        .hasMessageContaining("NaN");
    ModelCase.assertAgrees("mixed", outputs.getLast(), original.expected(), Style.MIXED);
    assertThat(mixed.steps())
        .map(Step::operation)
        .filteredOn(Contraction.class::isInstance)
        .map(conv -> ((Contraction) conv).storage().name())
        .startsWith("F16", "F32", "F32");
  }

  @Test
  @Tag("gpu")
  void agreesWithTheOracleOnTheGpu() {
    OnGpu.assumeAGpu();
    try (CudaPlan plan = OnGpu.plan(repaired(), Style.MIXED, Map.of())) {
      ModelCase.assertAgrees(
          "mixed", plan.run(original.inputs()).asMap(), original.expected(), Style.MIXED);
    }
  }
}
