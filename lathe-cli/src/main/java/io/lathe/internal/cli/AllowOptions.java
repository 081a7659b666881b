package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.internal.report.Report;
import io.lathe.plan.Precision;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that let lossy plans compete. */
final class AllowOptions {
  enum Lossy {
    INT8,
    FP8,
    INT4;

    Precision precision() {
      return Precision.valueOf(name());
    }

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  @Option(
      names = "--allow",
      split = ",",
      paramLabel = "KIND",
      description = "Let lossy plans compete: int8, fp8 or int4.")
  List<Lossy> allowed = new ArrayList<>();

  @Option(
      names = "--max-error",
      paramLabel = "LIMIT",
      description = "The relative L2 error allowed to a lossy plan (default: 0.1).")
  @Nullable Double maxError;

  @Option(
      names = "--calibration",
      paramLabel = "PATH",
      description = "Real inputs for lossy plans: a file of stacked samples, or a folder of calls.")
  @Nullable Path calibration;

  Optimizer.Builder applyTo(Optimizer.Builder builder) {
    allowed.forEach(each -> builder.allow(each.precision()));
    return maxError == null ? builder : builder.maxError(maxError);
  }
}
