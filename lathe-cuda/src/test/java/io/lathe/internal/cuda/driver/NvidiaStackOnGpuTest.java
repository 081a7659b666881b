package io.lathe.internal.cuda.driver;

import static org.assertj.core.api.SoftAssertions.assertSoftly;

import io.lathe.internal.cuda.OnGpu;
import io.lathe.internal.cuda.library.CublasLt;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.machine.Finding;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.machine.GpuStack;
import java.util.List;
import org.junit.jupiter.api.Test;

class NvidiaStackOnGpuTest extends OnGpu {
  @Test
  void theSurveyAgreesWithTheBackEnd() {
    List<Finding> found = GpuStack.installed().survey();
    assertSoftly(
        softly -> {
          softly.assertThat(found).allMatch(finding -> finding.problem() == null);
          softly
              .assertThat(found.toString())
              .contains(
                  Gpu.get().name() + ", sm_" + Gpu.get().capability(),
                  Nvrtc.get().version(),
                  CublasLt.get().version(),
                  Cudnn.get().version());
        });
  }

  @Test
  void theEnergyCounterAgreesWithThePowerMeter() throws InterruptedException {
    GpuSensor sensor = GpuStack.installed().sensor();
    GpuSensor.Reading before = sensor.read();
    Thread.sleep(2000);
    GpuSensor.Reading after = sensor.read();
    assertSoftly(
        softly -> {
          softly.assertThat(after.utilisation()).isBetween(0.0, 1.0);
          softly.assertThat(after.usedBytes()).isPositive();
          softly.assertThat(after.watts()).isBetween(5.0, 2000.0);
          // Wide, as the power varies; a wrong unit would be a thousand times out.
          softly
              .assertThat((after.joules() - before.joules()) / 2 / after.watts())
              .isBetween(0.2, 5.0);
        });
  }
}
