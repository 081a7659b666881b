package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "optimize",
    customSynopsis =
        "lathe optimize MODEL --out DIR [--input FILE | --shape NAME=SIZES...] [OPTIONS]",
    description = "Build, verify and time plans for a model, and save the best as a bundle.")
final class OptimizeCommand extends Subcommand {
  private static final double NUMPY_RTOL = 1e-5;
  private static final double NUMPY_ATOL = 1e-8;

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "The bundle's folder: new, empty, or a bundle to replace.")
  Path out;

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description = "A real call's inputs: npz, or npy for a model with one input.")
  @Nullable Path input;

  @Option(
      names = "--shape",
      paramLabel = "NAME=SIZES",
      description = "The shape of a seeded input, as in input=8x3x224x224. Repeatable.")
  List<Syntax.NamedShape> shapes = new ArrayList<>();

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--budget",
      paramLabel = "TIME",
      description = "How long a provider may tune, as in 5m (default: 15s).")
  @Nullable Duration budget;

  @Option(
      names = "--rel-l2",
      paramLabel = "LIMIT",
      description = "The relative L2 error allowed (default: 1e-4 in FP32, 1e-2 in FP16 and TF32).")
  @Nullable Double relativeL2;

  @Option(
      names = "--rtol",
      paramLabel = "X",
      description = "Check floats by NumPy's allclose instead (1e-5 if only --atol is given).")
  @Nullable Double rtol;

  @Option(
      names = "--atol",
      paramLabel = "X",
      description = "The absolute part of allclose (1e-8 if only --rtol is given).")
  @Nullable Double atol;

  @Option(
      names = "--mismatch-share",
      paramLabel = "SHARE",
      description = "The share of an integer or boolean output that may differ (default: 0).")
  double mismatchShare;

  @Override
  public void run() {
    if (input != null && !shapes.isEmpty()) {
      throw new BadInputException("give --input or --shape, not both");
    }
    Optimizer optimizer = optimizer();
    BundleWriter.checkDestination(out);
    Model model = Model.read(file);
    if (input == null) {
      optimize(optimizer, model, Workload.ofShapes(shapesByName()), out);
      return;
    }
    try (Tensors sample = TensorFiles.readInputs(input, model.signature(), main.terminal)) {
      optimize(optimizer, model, Workload.of(sample), out);
    }
  }

  private Map<String, Shape> shapesByName() {
    Map<String, Shape> byName = new LinkedHashMap<>();
    for (Syntax.NamedShape named : shapes) {
      if (byName.put(named.name(), named.shape()) != null) {
        throw new BadInputException("--shape names '" + named.name() + "' twice");
      }
    }
    return byName;
  }

  private Optimizer optimizer() {
    Optimizer.Builder builder =
        device.builder().progress(main.terminal).mismatchShare(mismatchShare);
    if (budget != null) {
      builder.budget(budget);
    }
    if (relativeL2 != null) {
      builder.relativeL2(relativeL2);
    }
    if (rtol != null || atol != null) {
      builder.allclose(
          Objects.requireNonNullElse(rtol, NUMPY_RTOL),
          Objects.requireNonNullElse(atol, NUMPY_ATOL));
    }
    return builder.build();
  }
}
