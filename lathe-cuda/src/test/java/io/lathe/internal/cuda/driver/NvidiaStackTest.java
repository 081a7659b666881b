package io.lathe.internal.cuda.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.machine.Finding;
import io.lathe.internal.machine.GpuSensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bindings of NVML and of the survey, against a library that gcc builds from stand_in.c. */
@Tag("gxx")
class NvidiaStackTest {
  private static final Set<String> ALL =
      Set.of("libcuda.so.1", Nvml.FILE, "libnvrtc.so.13", "libcublasLt.so.13", "libcudnn.so.9");

  @TempDir Path temp;

  private StandIn build(String... macros) throws IOException, InterruptedException {
    return StandIn.build(temp, macros);
  }

  private static NvidiaStack stack(StandIn library, Set<String> installed) throws IOException {
    Path folder = library.install(installed.toArray(String[]::new));
    return new NvidiaStack(
        file -> Optional.of(library.load()).filter(_ -> installed.contains(file)),
        new Discovery(List.of(() -> List.of(folder))));
  }

  private static Map<String, Finding> survey(StandIn library, Set<String> installed)
      throws IOException {
    Map<String, Finding> byName = new LinkedHashMap<>();
    stack(library, installed).survey().forEach(finding -> byName.put(finding.name(), finding));
    return byName;
  }

  @Test
  void theSensorReadsTheGpuThatCudaCallsItsFirst() throws Exception {
    StandIn library = build();
    assertThat(stack(library, ALL).sensor().read())
        .isEqualTo(new GpuSensor.Reading(0.87, 312.5, 9_000_000_000.5, 6L << 30));
    assertThatThrownBy(() -> new Nvml(library.load()).sensor("0000:00:00.0"))
        .hasMessageContaining("not found");
  }

  @Test
  void aGpuIsChosenByItsIndexOrItsUuidAndOnlyOnce() throws Exception {
    StandIn library = build();
    Devices devices = new Devices(library.load());
    assertThat(devices.find("GPU-10111213-1415-1617-1819-1A1b1c1d1e1f")).isZero();
    assertThat(devices.find("GPU-00010203-0405-0607-0809-0a0b0c0d0e0f")).isEqualTo(1);
    for (String none : List.of("2", "-1", "0,1", "GPU-10111213", "first")) {
      assertThatThrownBy(() -> devices.find(none)).hasMessageContainingAll(none, "2 visible GPUs");
    }
    devices.requireChosen(0);
    System.setProperty("lathe.cuda.device", "1");
    try {
      assertThat(stack(library, ALL).sensor().read().watts()).isEqualTo(25.0);
      assertThat(survey(library, ALL).get("GPU 1").value()).endsWith("Lathe uses this one");
      assertThatThrownBy(() -> devices.requireChosen(0)).hasMessageContaining("already uses GPU 0");
    } finally {
      System.clearProperty("lathe.cuda.device");
    }
  }

  @Test
  void theOnlyGpuNeedsNoBusAndWhatItDoesNotGiveIsNull() throws Exception {
    assertThat(stack(build("-DCOUNT=1"), ALL).sensor().read())
        .isEqualTo(new GpuSensor.Reading(null, 25.0, null, null));
  }

  @Test
  void eachPartHasItsVersionAndItsPlace() throws Exception {
    StandIn library = build();
    Map<String, Finding> found = survey(library, ALL);
    assertThat(found.values())
        .extracting(Finding::value)
        .containsExactly(
            "580.65.06, for CUDA 13.0",
            "NVIDIA H100, sm_90, 132 multiprocessors, 81920 MiB; Lathe uses this one",
            "Tesla V100, sm_70, 132 multiprocessors, 16384 MiB",
            "13.580.65.06",
            "13.1",
            "13.2.1",
            "9.14.2, for CUDA 13");
    assertThat(found.remove("GPU 1").problem()).contains("sm_75");
    assertThat(found.values()).allMatch(finding -> finding.problem() == null);
    assertThat(found.get("cuDNN").location())
        .startsWith(temp.toString())
        .endsWith("/libcudnn.so.9");

    Map<String, Finding> few = survey(library, Set.of("libnvrtc.so.13", "libcudnn.so.9"));
    assertThat(few.get("driver").problem()).contains("--gpus all");
    assertThat(few.get("NVRTC").problem()).isNull();
    assertThat(few.get("cuDNN").problem()).contains("cuBLASLt of CUDA 13");
  }

  @Test
  void librariesThatAreNewerThanTheDriverGetTheRemedy() throws Exception {
    Map<String, Finding> found = survey(build("-DCUDA=12040"), ALL);
    assertThat(found.get("driver").value()).endsWith("CUDA 12.4");
    assertThat(found.get("NVRTC").problem()).contains("driver 580", "nvidia-cuda-nvrtc-cu12");
    assertThat(found.get("cuBLASLt").problem()).contains("nvidia-cublas-cu12");
    assertThat(found.get("cuDNN").problem()).contains("nvidia-cudnn-cu12");
  }

  @Test
  void oneFaultHidesNoOther() throws Exception {
    StandIn library = build("-DCUDA=11080", "-DCUDA_START=100", "-DNVML_START=18", "-DCUDNN=8907");
    Map<String, Finding> found =
        survey(library, Set.of("libcuda.so.1", Nvml.FILE, "libcudnn.so.8"));
    assertThat(found.get("driver").problem()).contains("525");
    assertThat(found.get("GPU").problem()).contains("no device", "CUDA_VISIBLE_DEVICES");
    assertThat(found.get("NVML").problem()).contains("version mismatch", "reboot");
    assertThat(found.get("NVRTC").problem()).contains("not found", "-cu12");
    assertThat(found.get("cuDNN").value()).isEqualTo("8.9.7");
    assertThat(found.get("cuDNN").problem()).contains("needs cuDNN 9");
  }
}
