package io.lathe.internal.mobile;

import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.report.Report;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What an export did: the contents of {@code export.json}.
 *
 * @param onnxruntime the release that wrote the {@code .ort} file
 * @param inputs the type of each of the exported model's inputs
 * @param steps the model at first, and after each change
 * @param check on both files, as they were read back
 * @param errorLimit the relative L2 error that they were held to, unless the rule was allclose
 */
public record ExportReport(
    int schema,
    String precision,
    String ortStyle,
    String onnxruntime,
    Map<String, String> inputs,
    Report.Rewrites rewrites,
    @Nullable Pruned pruning,
    HalfPrecision.@Nullable Summary fp16,
    CheckedHalf.@Nullable Rescue rescue,
    @Nullable Quantized int8,
    List<Form> steps,
    List<Form> files,
    EquivalenceVerdict check,
    @Nullable Double errorLimit,
    List<String> requiredOperators,
    List<Coverage> coverage) {

  static final int SCHEMA = 1;

  /**
   * One form of the model.
   *
   * @param zippedBytes measured only in an export that prunes
   * @param relativeL2 the largest error of any output on any call, against the original
   */
  public record Form(
      String name,
      int nodes,
      long bytes,
      @Nullable Long zippedBytes,
      @Nullable Double relativeL2) {}

  /**
   * What pruning did.
   *
   * @param keptDense the layers that the error limit spared, the most sensitive first
   * @param skipped why each other dense layer cannot be pruned
   * @param zeros their share of all weights of convolutions and matrix products
   */
  public record Pruned(
      String pattern,
      int layers,
      List<String> keptDense,
      Map<String, String> skipped,
      double zeros) {}

  /**
   * What quantization did.
   *
   * @param keptInFp32 the layers that the error limit spared, the most sensitive first
   */
  public record Quantized(int layers, List<String> keptInFp32, int calibrationSamples) {}
}
