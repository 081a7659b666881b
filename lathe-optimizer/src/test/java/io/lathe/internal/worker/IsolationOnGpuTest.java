package io.lathe.internal.worker;

import static io.lathe.internal.worker.ProviderFixture.outcome;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.Decision;
import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.measure.Meter;
import io.lathe.plan.Device;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IsolationOnGpuTest {
  /** The stall gives up after 20 s, so that the GPU is freed even if its process is not stopped. */
  private static final String KERNELS =
      """
      extern "C" __global__ void poison(int* nowhere) { *nowhere = 1; }
      extern "C" __global__ void stall(int* unused) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        while (now - start < 20000000000ull);
      }
      """;

  @TempDir Path folder;

  /** Its faults are the names of kernels. */
  public static class OnCuda extends Faulty {
    @Override
    public Device device() {
      return Device.CUDA;
    }

    @Override
    void commit(String kernel) {
      Gpu gpu = Gpu.get();
      CudaStream stream = new CudaStream(gpu);
      new CudaFunction(gpu, compile(gpu.capability()), kernel, 0)
          .call(new int[] {1, 1, 1, 1, 1, 1, 0}, List.<long[]>of(new long[] {8}))
          .enqueue(stream.handle(), false);
      stream.synchronize();
    }
  }

  public static final class Late extends OnCuda {}

  private static byte[] compile(int capability) {
    return Nvrtc.get().compile(KERNELS, new TreeMap<>(), "sm_" + capability);
  }

  @Test
  @Tag("nvrtc")
  void theKernelsCompile() {
    need(Nvrtc::get);
    assertThat(compile(90)).isNotEmpty();
  }

  @Test
  @Tag("gpu")
  void aPoisonedContextOrAStalledKernelCostsOnlyItsRow() throws IOException {
    need(new CudaProvider.Tuned()::checkAvailable);
    SoftAssertions softly = new SoftAssertions();
    try (Workers workers = new Workers(Duration.ofSeconds(3), _ -> false)) {
      Meter stalling =
          (Meter)
              Requests.build(
                      workers,
                      new OnCuda(),
                      Map.of("first", "stall"),
                      Duration.ofMinutes(1),
                      Progress.NONE)
                  .plan();
      softly
          .assertThat(catchThrowable(() -> stalling.first(Faulty.SAMPLE)))
          .hasMessageContaining("hung while making its first call");
    }
    ProviderFixture field =
        new ProviderFixture(folder)
            .add(new OnCuda(), "build=poison")
            .add(new CudaProvider.Plain())
            .add(new Late(), "timing=poison")
            .add(new CudaProvider.Tuned());
    field.builder.device(Device.CUDA);
    try (Decision decision = field.optimize()) {
      softly.assertThat(outcome(decision, "OnCuda")).contains("failed", "illegal memory access");
      softly.assertThat(outcome(decision, "Late")).contains("failed", "illegal memory access");
      softly.assertThat(outcome(decision, "cuda-fp32")).startsWith("valid");
      softly.assertThat(outcome(decision, "cuda-tuned")).startsWith("valid");
      softly.assertThat(decision.plan()).isInstanceOf(DevicePlan.class);
      softly
          .assertThat(decision.plan().run(Faulty.SAMPLE).get("y").toFloats())
          .containsExactly(-1, 2, -3, 4);
    } catch (RuntimeException e) {
      softly.fail("the optimizer failed", e);
    }
    softly.assertAll();
  }

  private static void need(Runnable check) {
    try {
      check.run();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
  }
}
