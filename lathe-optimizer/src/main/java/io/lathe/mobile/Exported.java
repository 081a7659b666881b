package io.lathe.mobile;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * An export that has been written and checked.
 *
 * @param requiredOperators the file that a minimal build of ONNX Runtime is configured with
 * @param report {@code export.json}, which holds all that was measured
 * @param originalBytes the size of the model that was given, with its weights
 * @param relativeL2 the largest error of either file; empty if no output could be compared
 * @param keptDense the layers that were too sensitive to prune, the most sensitive first
 * @param keptInFp32 the layers that were too sensitive for FP16 or INT8, likewise
 * @param unsupported for each accelerator, why each node that it would leave to the CPU is left
 * @param summary what {@code lathe export} prints
 */
public record Exported(
    Path onnx,
    Path ort,
    Path requiredOperators,
    Path report,
    long originalBytes,
    OptionalDouble relativeL2,
    List<String> keptDense,
    List<String> keptInFp32,
    Map<String, Map<String, String>> unsupported,
    String summary) {}
