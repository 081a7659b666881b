package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import java.nio.file.Path;
import java.util.Map;

/**
 * Writes and runs ONNX Runtime's own {@code .ort} files, the only ones that a minimal build loads.
 */
public final class OrtFormat {
  /** The blocked layout exists on x86 alone, so no phone could load it. */
  private static final String UNWANTED = "NchwcTransformer";

  private static final String DEFERRAL = "optimization.minimal_build_optimizations";
  private static final SessionSettings QUIET = SessionSettings.REWRITTEN.withoutSpinning();

  /** When ONNX Runtime's fusions are made. */
  public enum Fusion {
    /** All of them now, for the CPU. */
    NOW,
    /** None now; the file records those that a device can make once accelerators have chosen. */
    DEFERRED,
    /** Those that {@link #DEFERRED} records, now: what a device without accelerators arrives at. */
    REPLAYED,
    /** Neither now nor later. */
    NEVER
  }

  private OrtFormat() {}

  /**
   * Converts a model for an ARM device. The write is not atomic.
   *
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses the model
   */
  public static void write(Model model, Fusion fusion, Path file) {
    Setup saving =
        options -> {
          applyTo(options);
          options.setOptimizedModelFilePath(file.toString());
          options.addConfigEntry("session.save_model_format", "ORT");
          switch (fusion) {
            case NOW -> {}
            case DEFERRED -> options.addConfigEntry(DEFERRAL, "save");
            case REPLAYED -> options.addConfigEntry(DEFERRAL, "apply");
            case NEVER ->
                options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.BASIC_OPT);
          }
          if (model.onnx().graph().initializers().values().stream()
              .anyMatch(weight -> weight.dataType() == DataType.FLOAT16)) {
            // Folding would store the widened weights.
            options.addConfigEntry(KnownFault.DISABLED, UNWANTED + ";ConstantFolding");
          }
        };
    Session.open(model, new Unguarded(saving)).close();
  }

  /** Opens a file that was converted from {@code model}, which gives the signature and no more. */
  public static Plan open(Path file, Model model) {
    Setup loading =
        options -> {
          applyTo(options);
          options.addConfigEntry("session.load_model_format", "ORT");
        };
    Runner runner = Runner.loaded(Model.of(model.onnx(), file), new Unguarded(loading));
    return new OrtPlan(model.signature(), runner, Map.of());
  }

  /** Returns the release that writes the files. An older one may not load them. */
  public static String version() {
    return Ort.version();
  }

  private static void applyTo(OrtSession.SessionOptions options) throws OrtException {
    QUIET.applyTo(options);
    // The level above this one would widen FP16 weights, for the sake of this machine's CPU.
    options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.LAYOUT_OPT);
    options.addConfigEntry(KnownFault.DISABLED, UNWANTED);
    options.addConfigEntry("session.qdqisint8allowed", "1");
  }
}
