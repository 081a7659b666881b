package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.mobile.ExportReport;
import io.lathe.internal.mobile.ExportSettings;
import io.lathe.internal.mobile.ExportSettings.OrtStyle;
import io.lathe.internal.mobile.ExportSettings.Storage;
import io.lathe.internal.mobile.ExportText;
import io.lathe.internal.mobile.Exporter;
import io.lathe.internal.mobile.Sparsity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "export",
    customSynopsis = "lathe export MODEL --target mobile --out DIR [OPTIONS]",
    description = "Prepare a model for phones, and show what runs where.",
    footer =
        """

          fp32           only the rewrites; the tolerance is 1e-4
          fp16           FP16 where that is safe; the tolerance is 1e-2
          int8           static quantization, checked on every fourth sample
          int8-dynamic   matmuls and embeddings, for transformers
          int8-weights   all weights, and no activations
        The most sensitive layers stay in FP32, or stay dense, until --max-error holds.
        Before INT8, pruning may use 71%% of that limit. It skips depthwise
        convolutions, shared weights and, for 2:4, input channels that are no multiple
        of four. An earlier export in the folder is replaced, and no other file is.

        With --ort-style runtime, ONNX Runtime 1.32 applies the saved fusions only if
        session.enable_saved_runtime_optimizations is 1. A statically quantized MatMul
        is written without them, because release 1.29 cannot read them back.""")
final class ExportCommand extends Subcommand {
  enum Target {
    MOBILE;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(
      names = "--target",
      paramLabel = "mobile",
      description = "ONNX Runtime on Android and iOS, which is the default and the only target.")
  Target target = Target.MOBILE;

  @Option(names = "--out", required = true, paramLabel = "DIR", description = "The new folder.")
  Path out;

  @Option(
      names = "--precision",
      paramLabel = "NAME",
      description = "One of ${COMPLETION-CANDIDATES} (default: fp32). int8 needs --calibration.")
  Storage storage = Storage.FP32;

  @Option(
      names = "--prune",
      paramLabel = "SHARE|2:4",
      description = "Zero the smallest weights: a share of each layer, or two of every four.")
  @Nullable String prune;

  @Option(
      names = "--max-error",
      paramLabel = "LIMIT",
      description = "The relative L2 error allowed to pruning and INT8 together (default: 0.1).")
  @Nullable Double maxError;

  @Option(
      names = "--calibration",
      paramLabel = "PATH",
      description = "Real inputs: a file of stacked samples, or a folder of calls.")
  @Nullable Path calibration;

  @Option(
      names = "--signed-activations",
      description = "With int8, use the int8 that XNNPACK needs in place of NNAPI's uint8.")
  boolean signedActivations;

  @Option(names = "--fix-shapes", description = "Take only the inputs' shapes, as NNAPI requires.")
  boolean fixShapes;

  @Option(
      names = "--ort-style",
      paramLabel = "fixed|runtime",
      description = "Fuse model.ort for the CPU (default), or leave it open to accelerators.")
  OrtStyle ortStyle = OrtStyle.FIXED;

  @Mixin InputOptions inputs = new InputOptions();
  @Mixin ToleranceOptions parity = new ToleranceOptions();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    Map<String, Shape> shapes = inputs.shapesByName();
    Optional<Sparsity> sparsity = Optional.ofNullable(prune).map(ExportCommand::sparsity);
    Tolerance tolerance =
        maxError == null ? parity.tolerance() : parity.tolerance().withMaxError(maxError);
    Model original = Model.read(file);
    Model model = inputs.served(original);
    Samples samples =
        calibration == null
            ? Samples.NONE
            : new Samples(SampleFiles.read(calibration, model.signature(), main.terminal::notice));
    ExportSettings settings =
        new ExportSettings(
            storage, sparsity, samples, signedActivations, fixShapes, ortStyle, tolerance);
    try (Tensors sample = inputs.sample(model, main.terminal)) {
      Mix mix = Mix.of(new CaseSpec("default", 1, sample.asMap(), shapes));
      ExportReport report = Exporter.export(original, model, mix, settings, out, main.terminal);
      main.print(report, ExportText.of(report) + written("Written", out));
    }
  }

  private static Sparsity sparsity(String text) {
    if (text.equals("2:4")) {
      return new Sparsity.TwoOfFour();
    }
    if (!text.matches("(\\d+\\.?\\d*|\\.\\d+)%?")) {
      throw new BadInputException(
          "--prune takes a share, as in 0.3 or 30%, or else 2:4, but not '" + text + "'");
    }
    return new Sparsity.Unstructured(Double.parseDouble(text.replace("%", "e-2")));
  }
}
