package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.verify.Tolerance;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "optimize",
    customSynopsis = "lathe optimize MODEL --out DIR [OPTIONS]",
    description = "Build, verify and time plans for a model, and save the best as a bundle.")
final class OptimizeCommand extends Subcommand {

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "The bundle's folder: new, empty, or a bundle to replace.")
  Path out;

  @Mixin InputOptions inputs = new InputOptions();

  @Option(
      names = "--workload",
      paramLabel = "FILE",
      description = "Named, weighted cases, in YAML or JSON. Replaces --input and --shape.")
  @Nullable Path workloadFile;

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--budget",
      paramLabel = "TIME",
      description = "How long a provider may tune, as in 5m (default: 15s).")
  @Nullable Duration budget;

  @Mixin GoalOptions goal = new GoalOptions();

  @Mixin CacheOption cache = new CacheOption();

  @Mixin ProviderOptions providers = new ProviderOptions();

  @Mixin ToleranceOptions parity = new ToleranceOptions();

  @Override
  public void run() {
    Map<String, Shape> shapes = inputs.shapesByName();
    if (workloadFile != null && (inputs.file != null || !shapes.isEmpty())) {
      throw new BadInputException("give only one of --workload, --input and --shape");
    }
    Workload described =
        workloadFile == null ? Workload.ofShapes(shapes) : Workload.read(workloadFile);
    Optimizer optimizer = optimizer();
    BundleWriter.checkDestination(out);
    Model model = Model.read(file);
    try (Tensors sample = inputs.sample(model, main.terminal)) {
      Workload workload = inputs.file == null ? described : Workload.of(sample);
      optimize(optimizer, model, goal.applyTo(workload), out);
    }
  }

  private Optimizer optimizer() {
    Tolerance tolerance = parity.tolerance();
    Optimizer.Builder builder =
        device
            .builder()
            .progress(main.terminal)
            .freezeInitializers(inputs.freeze)
            .mismatchShare(tolerance.mismatchShare());
    if (budget != null) {
      builder.budget(budget);
    }
    goal.applyTo(builder);
    tolerance.relativeL2().ifPresent(builder::relativeL2);
    tolerance.allclose().ifPresent(bound -> builder.allclose(bound.rtol(), bound.atol()));
    return providers.applyTo(cache.applyTo(builder)).build();
  }
}
