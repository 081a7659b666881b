package io.lathe.internal.mobile;

import io.lathe.error.BadInputException;
import io.lathe.internal.compress.Scheme;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.Samples;
import io.lathe.plan.Precision;
import java.util.Optional;

/**
 * What an export is asked for.
 *
 * @param samples real calls, for calibration and for the check
 * @param signedActivations whether static INT8 uses int8 between layers, in place of uint8
 */
public record ExportSettings(
    Storage storage,
    Optional<Sparsity> sparsity,
    Samples samples,
    boolean signedActivations,
    boolean fixShapes,
    OrtStyle ortStyle,
    Tolerance tolerance) {

  /** The numbers that the model is stored and computed in. */
  public enum Storage {
    FP32,
    FP16,
    INT8,
    INT8_DYNAMIC,
    INT8_WEIGHTS;

    Optional<Scheme.Method> method() {
      return switch (this) {
        case FP32, FP16 -> Optional.empty();
        case INT8 -> Optional.of(Scheme.Method.STATIC);
        case INT8_DYNAMIC -> Optional.of(Scheme.Method.DYNAMIC);
        case INT8_WEIGHTS -> Optional.of(Scheme.Method.WEIGHTS_INT8);
      };
    }

    @Override
    public String toString() {
      return Report.label(this).replace('_', '-');
    }
  }

  /** Whether the {@code .ort} file is fused for the CPU, or leaves that to the device. */
  public enum OrtStyle {
    FIXED,
    RUNTIME;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  public ExportSettings {
    if (storage == Storage.INT8 && samples.calls().isEmpty()) {
      throw new BadInputException(
          "int8 needs real inputs to calibrate on (--calibration); int8-dynamic and int8-weights do not");
    }
    if (signedActivations && storage != Storage.INT8) {
      throw new BadInputException("signed activations go with the precision int8, not " + storage);
    }
    if (tolerance.maxError().isPresent() && sparsity.isEmpty() && storage.method().isEmpty()) {
      throw new BadInputException(
          "--max-error limits pruning and INT8; for " + storage + " use --rel-l2");
    }
  }

  /** Returns the precision by whose rule the result is judged. All lossy ones share a rule. */
  Precision rule() {
    if (sparsity.isPresent() || storage.method().isPresent()) {
      return Precision.INT8;
    }
    return storage == Storage.FP16 ? Precision.FP16 : Precision.FP32;
  }
}
