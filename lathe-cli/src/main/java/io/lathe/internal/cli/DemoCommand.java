package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.demo.DemoModel;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    customSynopsis = "lathe demo [OPTIONS]",
    description = "Optimize a small built-in CNN.",
    footer =
        """

        The CNN takes image, float32[batch,3,128,128], and gives logits,
        float32[batch,16]. It is optimized for batch 1.""")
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

  @Option(
      names = "--allow",
      split = ",",
      paramLabel = "int8",
      hideParamSyntax = true,
      description = "Let the quantized candidate win. By default it is only shown.")
  List<AllowOptions.Lossy> allowed = new ArrayList<>();

  @Override
  public void run() {
    BundleWriter.checkDestination(out);
    Model model = DemoModel.create();
    Workload workload = Workload.ofShapes(Map.of("image", Shape.of(1, 3, 128, 128)));
    Optimizer.Builder builder =
        device.builder().progress(main.terminal).calibration(DemoModel.calibration());
    if (allowed.isEmpty()) {
      builder.show(Precision.INT8);
    }
    allowed.forEach(each -> builder.allow(each.precision()));
    optimize(providers.applyTo(cache.applyTo(builder)).build(), model, workload, out);
    // Written last, since it may go into the bundle's folder, which must be empty until then.
    if (saveModel != null) {
      model.write(saveModel);
    }
  }
}
