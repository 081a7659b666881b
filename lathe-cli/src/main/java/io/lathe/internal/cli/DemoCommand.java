package io.lathe.internal.cli;

import io.lathe.Workload;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.demo.DemoModel;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Optimize a small built-in CNN.")
final class DemoCommand extends Subcommand {
  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The bundle's folder (default: ${DEFAULT-VALUE}).")
  Path out = Path.of("build", "demo");

  @Mixin DeviceOption device = new DeviceOption();

  @Mixin CacheOption cache = new CacheOption();

  @Mixin ProviderOptions providers = new ProviderOptions();

  @Option(
      names = "--save-model",
      paramLabel = "FILE",
      description = "Also write the CNN as ONNX, to try other commands on.")
  @Nullable Path saveModel;

  @Override
  public void run() {
    BundleWriter.checkDestination(out);
    Model model = DemoModel.create();
    Workload workload = Workload.ofShapes(Map.of("image", Shape.of(1, 3, 128, 128)));
    optimize(
        providers.applyTo(cache.applyTo(device.builder())).progress(main.terminal).build(),
        model,
        workload,
        out);
    // Written last, since it may go into the bundle's folder, which must be empty until then.
    if (saveModel != null) {
      model.write(saveModel);
    }
  }
}
