package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.report.Report;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no device given, the CPU competes against a GPU that needs its help. */
class DeviceChoiceTest {
  private final Track track = new Track();

  private void addGpu(double millis, Device... steps) {
    track.baseline("gpu", millis).onGpu().placements =
        Stream.of(steps).map(device -> new Placement(List.of("relu"), device, "step")).toList();
  }

  @ParameterizedTest
  @CsvSource({"1, gpu, gpu", "3, tuned, gpu", "9, tuned, stock"})
  void thePlansOfBothDevicesShareOneRace(double millis, String selected, String baseline) {
    addGpu(millis, Device.CPU, Device.CUDA);
    track.baseline("stock", 5);
    track.add("tuned", 2);

    Report report = track.run();

    assertThat(report.selected()).isEqualTo(selected);
    assertThat(report.baseline()).isEqualTo(baseline);
    assertThat(report.candidates()).hasSize(3).allMatch(row -> row.speedup() != null);
    assertThat(report.notes()).anyMatch(note -> note.contains("the CPU's own plans compete"));
  }

  @Test
  void theCpuStaysOutIfAPlanIsWhollyOnTheGpu() {
    addGpu(9, Device.CUDA);
    track.baseline("stock", 1);

    assertThat(track.run().candidates()).extracting(Report.Row::name).containsExactly("gpu");
  }

  @Test
  void theCpuStaysOutIfTheGpuIsAskedFor() {
    track.device = Device.CUDA;
    addGpu(9, Device.CPU, Device.CUDA);
    track.baseline("stock", 1);

    assertThat(track.run().candidates()).extracting(Report.Row::name).containsExactly("gpu");
  }
}
