package io.lathe.internal.ort;

import io.lathe.model.Model;
import io.lathe.plan.Plan;
import java.util.Map;

/**
 * Opens a quantized model on ONNX Runtime's integer kernels, in two ways. Without VNNI, x86 adds
 * two products of an unsigned and a signed byte in 16 bits. The two plans differ only if that
 * saturates.
 */
public final class ByteProducts {
  private static final Settings SETTINGS = Settings.REWRITTEN.withoutSpinning();

  private ByteProducts() {}

  public static Plan usual(Model model) {
    return OrtPlan.of(model, SETTINGS);
  }

  /** Has ONNX Runtime make the weights unsigned on such a processor, which is slower and exact. */
  public static Plan exact(Model model) {
    Setup setup =
        options -> {
          SETTINGS.applyTo(options);
          options.addConfigEntry("session.x64quantprecision", "1");
        };
    return new OrtPlan(model.signature(), Runner.loaded(model, setup), Map.of());
  }
}
