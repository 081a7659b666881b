package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.internal.report.Report;
import io.lathe.plan.Device;
import picocli.CommandLine.Option;

/** The option that {@code demo} and {@code optimize} share. */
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

  Optimizer.Builder builder() {
    return switch (device) {
      case AUTO -> Optimizer.builder();
      case CPU -> Optimizer.builder().device(Device.CPU);
      case CUDA -> Optimizer.builder().device(Device.CUDA);
    };
  }
}
