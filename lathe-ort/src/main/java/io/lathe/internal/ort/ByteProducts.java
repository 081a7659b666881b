package io.lathe.internal.ort;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;

/**
 * Opens a quantized model on ONNX Runtime's integer kernels, in two ways. Without VNNI, x86 adds
 * two products of an unsigned and a signed byte in 16 bits. The two plans differ only if that
 * saturates.
 */
public final class ByteProducts {
  private static final SessionSettings SETTINGS = SessionSettings.REWRITTEN.withoutSpinning();
  private static final long SIDE = 32;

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

  /** Whether the two plans differ on any of these calls. */
  public static boolean saturate(Model model, List<Map<String, Tensor>> calls) {
    if (!canSaturate()) {
      return false;
    }
    try (Plan usual = usual(model);
        Plan exact = exact(model)) {
      for (Map<String, Tensor> inputs : calls) {
        try (Tensors want = exact.run(inputs);
            Tensors got = usual.run(inputs)) {
          if (!Parity.compare(want.asMap(), got.asMap(), Precision.FP32).passed()) {
            return true;
          }
        }
      }
      return false;
    }
  }

  /** Whether this CPU gets the sums of the largest bytes wrong. */
  private static boolean canSaturate() {
    Shape shape = Shape.of(SIDE, SIDE);
    Tensor pixels = Fill.integers(DataType.UINT8, shape, _ -> 255);
    GraphBuilder graph = new GraphBuilder(17);
    String weights = graph.constant(Fill.integers(DataType.INT8, shape, _ -> 127));
    String sums = graph.op("MatMulInteger", graph.input("x", pixels.type()), weights);
    try (Plan plan = usual(Model.of(ShapeInference.infer(graph.build(sums))));
        Tensors outputs = plan.run(Map.of("x", pixels))) {
      return outputs.get(sums).getLong(0) != SIDE * 255 * 127;
    }
  }
}
