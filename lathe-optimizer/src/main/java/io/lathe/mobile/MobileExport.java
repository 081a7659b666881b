package io.lathe.mobile;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.mobile.Coverage;
import io.lathe.internal.mobile.ExportFolder;
import io.lathe.internal.mobile.ExportReport;
import io.lathe.internal.mobile.ExportSettings;
import io.lathe.internal.mobile.ExportSettings.OrtStyle;
import io.lathe.internal.mobile.ExportSettings.Storage;
import io.lathe.internal.mobile.ExportText;
import io.lathe.internal.mobile.Exporter;
import io.lathe.internal.mobile.Sparsity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * Prepares a model for phones and other devices that run ONNX Runtime, as {@code lathe export}
 * does. Each option changes this object and returns it. Of the precisions, the last one counts.
 *
 * {@snippet :
 * Exported done = MobileExport.of(model).int8().calibration(samples).fixShapes().writeTo(dir);
 * }
 */
public final class MobileExport {
  private final Model model;
  private Workload workload = Workload.seeded();
  private Storage storage = Storage.FP32;
  private Optional<Sparsity> sparsity = Optional.empty();
  private Samples samples = Samples.NONE;
  private boolean signedActivations;
  private boolean fixShapes;
  private OrtStyle ortStyle = OrtStyle.FIXED;
  private OptionalDouble relativeL2 = OptionalDouble.empty();
  private OptionalDouble maxError = OptionalDouble.empty();
  private double mismatchShare;
  private Progress progress = Progress.NONE;

  private MobileExport(Model model) {
    this.model = model;
  }

  /** Starts an export in FP32, with no pruning, that is checked on seeded inputs. */
  public static MobileExport of(Model model) {
    return new MobileExport(model);
  }

  /** Checks the result on these calls. */
  public MobileExport workload(Workload calls) {
    workload = calls;
    return this;
  }

  /**
   * Gives real calls, whose tensors must stay open until the export ends. {@link #int8} calibrates
   * on three quarters of them. The result is checked on the others.
   */
  public MobileExport calibration(List<Map<String, Tensor>> calls) {
    samples = new Samples(calls);
    return this;
  }

  /** Uses FP16 wherever the result still agrees with the original. */
  public MobileExport fp16() {
    storage = Storage.FP16;
    return this;
  }

  /** Quantizes weights and activations, which needs {@link #calibration}. */
  public MobileExport int8() {
    storage = Storage.INT8;
    return this;
  }

  /** Quantizes matrix products and embeddings; each call finds its activations' ranges. */
  public MobileExport int8Dynamic() {
    storage = Storage.INT8_DYNAMIC;
    return this;
  }

  /** Quantizes weights alone. */
  public MobileExport int8Weights() {
    storage = Storage.INT8_WEIGHTS;
    return this;
  }

  /** Gives {@link #int8} the int8 activations that XNNPACK needs, in place of NNAPI's uint8. */
  public MobileExport signedActivations() {
    signedActivations = true;
    return this;
  }

  /**
   * Zeroes this share of each layer's weights, the smallest ones.
   *
   * @throws BadInputException unless the share is above 0 and below 1
   */
  public MobileExport prune(double share) {
    sparsity = Optional.of(new Sparsity.Unstructured(share));
    return this;
  }

  /** Zeroes the smaller two weights of every four input channels. */
  public MobileExport pruneTwoOfFour() {
    sparsity = Optional.of(new Sparsity.TwoOfFour());
    return this;
  }

  /** Makes the model take only the shapes of the calls given, as NNAPI requires. */
  public MobileExport fixShapes() {
    fixShapes = true;
    return this;
  }

  /** Leaves the {@code .ort} file's fusions to the device, so that accelerators can take nodes. */
  public MobileExport runtimeStyle() {
    ortStyle = OrtStyle.RUNTIME;
    return this;
  }

  /** Sets the relative L2 error that pruning and INT8 may cause together: 0.1 by default. */
  public MobileExport maxError(double limit) {
    maxError = OptionalDouble.of(limit);
    return this;
  }

  /** Sets the relative L2 error allowed otherwise: by default 1e-4 in FP32, and 1e-2 in FP16. */
  public MobileExport relativeL2(double limit) {
    relativeL2 = OptionalDouble.of(limit);
    return this;
  }

  /** Sets the share of an integer or boolean output that may differ: 0 by default. */
  public MobileExport mismatchShare(double share) {
    mismatchShare = share;
    return this;
  }

  public MobileExport progress(Progress listener) {
    progress = listener;
    return this;
  }

  /**
   * Exports the model into a folder, replacing an earlier export there.
   *
   * @throws BadInputException if the options, the inputs or the folder do not suit the model
   * @throws NoPlanException if the result fails its check; nothing is then written
   */
  public Exported writeTo(Path folder) {
    Tolerance tolerance =
        new Tolerance(relativeL2, Optional.empty(), mismatchShare, List.of(), maxError);
    ExportSettings settings =
        new ExportSettings(
            storage, sparsity, samples, signedActivations, fixShapes, ortStyle, tolerance);
    ExportReport report = Exporter.export(model, model, workload.mix(), settings, folder, progress);
    Double error = report.check().relativeL2();
    return new Exported(
        folder.resolve(ExportFolder.ONNX),
        folder.resolve(ExportFolder.ORT),
        folder.resolve(ExportFolder.OPERATORS),
        folder.resolve(ExportFolder.REPORT),
        report.steps().getFirst().bytes(),
        error == null ? OptionalDouble.empty() : OptionalDouble.of(error),
        report.pruning() == null ? List.of() : report.pruning().keptDense(),
        report.int8() != null
            ? report.int8().keptInFp32()
            : report.rescue() == null ? List.of() : report.rescue().layers(),
        unsupported(report.coverage()),
        ExportText.of(report));
  }

  private static Map<String, Map<String, String>> unsupported(List<Coverage> coverages) {
    Map<String, Map<String, String>> all = new LinkedHashMap<>();
    for (Coverage coverage : coverages) {
      Map<String, String> reasons = new LinkedHashMap<>();
      coverage.unsupported().forEach(gap -> reasons.put(gap.node(), gap.reason()));
      all.put(coverage.accelerator(), Collections.unmodifiableMap(reasons));
    }
    return Collections.unmodifiableMap(all);
  }
}
