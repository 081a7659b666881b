package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.internal.report.Report;
import io.lathe.plan.Device;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The option that says where to run. */
final class DeviceOption {
  enum Choice {
    AUTO,
    CPU,
    CUDA;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  @Option(
      names = "--device",
      paramLabel = "auto|cpu|cuda",
      description = "Where to run. The default, auto, takes CUDA if it works and else the CPU.")
  Choice device = Choice.AUTO;

  Optional<Device> only() {
    return switch (device) {
      case AUTO -> Optional.empty();
      case CPU -> Optional.of(Device.CPU);
      case CUDA -> Optional.of(Device.CUDA);
    };
  }

  Optimizer.Builder builder() {
    Optimizer.Builder builder = Optimizer.builder();
    return only().map(builder::device).orElse(builder);
  }
}
