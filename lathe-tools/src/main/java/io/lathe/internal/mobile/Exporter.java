package io.lathe.internal.mobile;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.compress.Compressor;
import io.lathe.internal.compress.ErrorBudget;
import io.lathe.internal.compress.Scheme;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.equivalence.EquivalenceCheck.Finding;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.mobile.ExportReport.Form;
import io.lathe.internal.mobile.ExportSettings.OrtStyle;
import io.lathe.internal.mobile.ExportSettings.Storage;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.ort.Optimized;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.OrtFormat;
import io.lathe.internal.ort.OrtFormat.Fusion;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.HalfWeights;
import io.lathe.internal.report.Report;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.AtomicFiles.Contents;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One export: rewrite, prune, narrow, write, and check what was written. */
public final class Exporter {
  private static final String PARITY_OPTIONS = "--rel-l2 or --mismatch-share";
  private static final String LOSSY_OPTIONS = "--max-error or --mismatch-share";

  /** The share of the error limit that pruning may use before INT8. Errors add in squares. */
  private static final double SHARE_BEFORE_INT8 = Math.sqrt(0.5);

  /** Leaves room for the rounding of FP16, and of the fusions in the {@code .ort} file. */
  private static final double SHARE_OTHERWISE = 0.98;

  private final ExportSettings settings;
  private final Progress progress;
  private final Path stage;
  private final ExportCalls calls;
  private final Rewriter.Result rewrites;
  private final List<String> random;
  private final EquivalenceCheck comparison;
  private final List<Form> steps = new ArrayList<>();

  private OnnxModel current;

  /** What the {@code .ort} file is made from, where that is not the current model. */
  private @Nullable OnnxModel forOrt;

  private Fusion fusion;
  private ExportReport.@Nullable Pruned pruned;
  private CheckedHalf.@Nullable Outcome half;
  private ExportReport.@Nullable Quantized quantized;

  /**
   * Exports {@code model}, which is {@code original} or that with its defaults frozen.
   *
   * @throws io.lathe.error.NoPlanException if the result fails its check; nothing is then written
   */
  public static ExportReport export(
      Model original, Model model, Mix mix, ExportSettings settings, Path out, Progress progress) {
    ExportFolder folder = new ExportFolder(out, original.source());
    try (Scratch stage = Scratch.create()) {
      ExportReport report =
          new Exporter(original, model, mix, settings, stage.folder(), progress).run(original);
      AtomicFiles.writeString(stage.folder().resolve(ExportFolder.REPORT), Json.write(report));
      folder.publish(stage.folder());
      return report;
    }
  }

  private Exporter(
      Model original,
      Model model,
      Mix mix,
      ExportSettings settings,
      Path stage,
      Progress progress) {
    this.settings = settings;
    this.progress = progress;
    this.stage = stage;
    fusion = settings.ortStyle() == OrtStyle.FIXED ? Fusion.NOW : Fusion.DEFERRED;
    calls = ExportCalls.of(model, mix, settings, progress);
    progress.step("Rewriting", 0, 1);
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    rewrites =
        settings.fixShapes()
            ? rewriter.specialize(model.onnx(), calls.shapes())
            : rewriter.rewrite(model.onnx());
    current = rewrites.model();
    random = RandomOutputs.randomOutputs(current.graph());
    progress.step("Running the reference", 0, 1);
    comparison = new EquivalenceCheck(original, calls.checks(), random);
    if (!settings.rule().isLossy()) {
      comparison.withUnlikeInputs(!settings.fixShapes());
    }
  }

  private ExportReport run(Model original) {
    steps.add(form("original", original.onnx(), 0.0, true));
    EquivalenceVerdict rewritten =
        comparison.accept(examine(current, Precision.FP32, settings.tolerance()), PARITY_OPTIONS);
    if (rewritten.reason() != null && settings.rule() != Precision.FP32) {
      throw new BadInputException(
          "the error of FP16, pruning or INT8 cannot be measured, as " + rewritten.reason());
    }
    advance("rewritten", current, rewritten);
    if (current.graph().initializers().values().stream()
        .anyMatch(weight -> weight.dataType() == DataType.FLOAT16)) {
      progress.notice(
          "warning: the model is in FP16 already, so model.ort may need kernels that a device lacks; export the FP32 model with --precision fp16");
    }
    settings.sparsity().ifPresent(this::prune);
    if (settings.storage() == Storage.FP16) {
      halve();
    }
    settings.storage().method().ifPresent(this::quantize);
    return finish(original);
  }

  private void prune(Sparsity sparsity) {
    progress.step("Pruning", 0, 1);
    Pruning pruning = new Pruning(current, sparsity);
    if (pruning.layers().isEmpty()) {
      throw new BadInputException(
          "the model has no layer to prune: "
              + pruning.dense().entrySet().stream()
                  .map(layer -> "'%s' is skipped (%s)".formatted(layer.getKey(), layer.getValue()))
                  .findFirst()
                  .orElse("no convolution or matrix product has stored weights"));
    }
    Tolerance part =
        scaled(settings.storage().method().isPresent() ? SHARE_BEFORE_INT8 : SHARE_OTHERWISE);
    var attempt =
        new PruningRepair(pruning, calls.checks(), progress)
            .search(model -> examine(model, settings.rule(), part));
    Finding finding =
        attempt.verdict() instanceof Finding.Differs(String how)
            ? new Finding.Differs("with only the least sensitive layer pruned, " + how)
            : attempt.verdict();
    advance("pruned", attempt.model(), accept(finding));
    List<String> kept = attempt.wide();
    pruned =
        new ExportReport.Pruned(
            sparsity.toString(),
            pruning.layers().size() - kept.size(),
            kept,
            pruning.dense(),
            Pruning.zeros(current.graph()));
  }

  private Tolerance scaled(double share) {
    Tolerance whole = settings.tolerance();
    OptionalDouble limit = whole.l2Limit(settings.rule());
    return limit.isEmpty() ? whole : whole.withMaxError(share * limit.getAsDouble());
  }

  /** FP16 is held to the model that it is made from, so pruning's error cannot hide an overflow. */
  private void halve() {
    EquivalenceCheck against =
        pruned == null
            ? comparison
            : new EquivalenceCheck(Model.of(current), calls.checks(), random);
    half = new CheckedHalf(against, settings.tolerance(), progress).convert(current);
    EquivalenceVerdict verdict = against.accept(half.finding(), PARITY_OPTIONS);
    OnnxModel model = half.half().model();
    Set<String> nodes = new HashSet<>(HalfPrecision.convertible(current, Set.of()));
    nodes.removeAll(half.half().summary().fp32Nodes().keySet());
    forOrt = HalfWeights.of(current, nodes);
    advance(
        "FP16",
        model,
        pruned == null ? verdict : accept(examine(model, settings.rule(), settings.tolerance())));
  }

  private void quantize(Scheme.Method method) {
    // The limit is on the error against the original, pruning's included, so only our check sets
    // it.
    ErrorBudget none = ErrorBudget.ofError(Double.MAX_VALUE, Math.nextDown(1.0));
    Compressor.Outcome outcome;
    try {
      outcome =
          new Compressor(Scheme.of(method), none, this::faultOfQuantized, progress)
              .compress(
                  Model.of(current),
                  current,
                  calls.calibration(),
                  calls.checks().stream().map(Case::sample).toList());
    } catch (NoPlanException e) {
      throw new NoPlanException(
          "nothing was written, as %s. To accept the difference, use %s"
              .formatted(e.getMessage(), LOSSY_OPTIONS));
    }
    OnnxModel model = forAccelerators(outcome.model());
    advance("INT8", model, accept(examine(model, settings.rule(), settings.tolerance())));
    quantized =
        new ExportReport.Quantized(
            outcome.layers().size() - outcome.wide().size(),
            outcome.wide(),
            calls.calibration().size());
  }

  private OnnxModel forAccelerators(Model narrow) {
    OnnxModel model = RemoveSaturatedClamp.from(narrow.onnx());
    return settings.signedActivations() ? SignedActivations.of(model) : model;
  }

  /** Integer kernels round otherwise than the floats that they replace, so both files are tried. */
  private Optional<String> faultOfQuantized(Model narrow) {
    Model model = Model.of(forAccelerators(narrow));
    List<Supplier<Plan>> files = List.of(() -> converted(model), () -> Reference.open(model));
    return comparison.examine(files, settings.rule(), settings.tolerance())
            instanceof Finding.Differs(String how)
        ? Optional.of(how)
        : Optional.empty();
  }

  private ExportReport finish(Model original) {
    if (!OnnxWriter.fitsInOneFile(current)) {
      throw new BadInputException(
          "the model is over 2 GiB, which no .ort file can hold; try a lower --precision");
    }
    progress.step("Writing and loading the files", 0, 1);
    Path onnx = stage.resolve(ExportFolder.ONNX);
    Path ort = stage.resolve(ExportFolder.ORT);
    OnnxWriter.write(current, onnx);
    Model written = Model.read(onnx);
    EquivalenceVerdict asOnnx = check(() -> Reference.open(written));
    Model source = forOrt == null ? written : Model.of(forOrt);
    EquivalenceVerdict asOrt = check(() -> converted(source));
    EquivalenceVerdict worse = error(asOrt) > error(asOnnx) ? asOrt : asOnnx;
    accept(
        comparison.examineBetweenQuantizers(
            worse,
            cut -> Optimized.open(Model.of(new Rewriter(new OrtEvaluator()).rewrite(cut).model())),
            settings.rule(),
            settings.tolerance()));
    asOnnx.warnings().forEach(warning -> progress.notice("warning: " + warning));

    RequiredOperators operators = new RequiredOperators();
    int ortNodes = operators.add(ort);
    if (fusion == Fusion.DEFERRED) {
      // The device fuses whatever its accelerator leaves, and needs the kernels for that too.
      Path fused = stage.resolve("fused.ort");
      OrtFormat.write(source, Fusion.REPLAYED, fused);
      operators.add(fused);
    }
    AtomicFiles.writeString(stage.resolve(ExportFolder.OPERATORS), operators.config());

    Map<String, String> inputs = new LinkedHashMap<>();
    written.signature().inputs().forEach(port -> inputs.put(port.name(), port.type().toString()));
    OptionalDouble limit = settings.tolerance().l2Limit(settings.rule());
    return new ExportReport(
        ExportReport.SCHEMA,
        settings.storage().toString(),
        settings.ortStyle().toString(),
        OrtFormat.version(),
        inputs,
        Report.Rewrites.of(original.onnx(), rewrites),
        pruned,
        half == null ? null : half.half().summary(),
        half == null ? null : half.rescue().orElse(null),
        quantized,
        steps,
        List.of(form(onnx, current.graph().nodes().size(), asOnnx), form(ort, ortNodes, asOrt)),
        worse,
        limit.isPresent()
            ? comparison.leeway().l2Limit(settings.rule()).orElse(limit.getAsDouble())
            : null,
        operators.names(),
        Coverage.of(written.onnx()));
  }

  /** Writes the {@code .ort} file anew, and opens it. */
  private Plan converted(Model model) {
    Path file = stage.resolve(ExportFolder.ORT);
    try {
      OrtFormat.write(model, fusion, file);
      return OrtFormat.open(file, model);
    } catch (BadInputException e) {
      if (fusion != Fusion.DEFERRED) {
        throw e;
      }
      // ONNX Runtime 1.29 cannot read back its own record of how to fuse a quantized MatMul.
      progress.notice(
          "warning: model.ort holds no fusions, so what no accelerator takes will run slowly. With them, "
              + e.getMessage());
      fusion = Fusion.NEVER;
      return converted(model);
    }
  }

  private EquivalenceVerdict check(Supplier<Plan> file) {
    return accept(comparison.examine(List.of(file), settings.rule(), settings.tolerance()));
  }

  private Finding examine(OnnxModel model, Precision rule, Tolerance tolerance) {
    return comparison.examine(List.of(() -> Reference.open(Model.of(model))), rule, tolerance);
  }

  private EquivalenceVerdict accept(Finding finding) {
    return comparison.accept(finding, settings.rule().isLossy() ? LOSSY_OPTIONS : PARITY_OPTIONS);
  }

  private void advance(String step, OnnxModel model, EquivalenceVerdict verdict) {
    current = model;
    steps.add(form(step, model, verdict.relativeL2(), false));
  }

  private static double error(EquivalenceVerdict verdict) {
    return Optional.ofNullable(verdict.relativeL2()).orElse(0.0);
  }

  private Form form(String name, OnnxModel model, @Nullable Double error, boolean zip) {
    Contents contents = out -> OnnxWriter.stream(model, out);
    long bytes = OnnxWriter.fileSize(model).orElseGet(() -> FileSizes.plain(contents));
    return new Form(
        name, model.graph().nodes().size(), bytes, zip ? zipped(contents) : null, error);
  }

  private Form form(Path file, int nodes, EquivalenceVerdict verdict) {
    return new Form(
        String.valueOf(file.getFileName()),
        nodes,
        file.toFile().length(),
        zipped(out -> Files.copy(file, out)),
        verdict.relativeL2());
  }

  private @Nullable Long zipped(Contents contents) {
    return settings.sparsity().isPresent() ? FileSizes.zipped(contents) : null;
  }
}
