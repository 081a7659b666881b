package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Node;
import io.lathe.internal.numerics.format.BlockFormat;
import io.lathe.internal.numerics.format.FloatFormat;
import io.lathe.numerics.Mode;
import java.util.Set;

/** Which of a layer's operands and results a mode rounds, and to what. */
public record Simulation(Mode mode, BlockFormat blocks) {
  /** Their later operands are sizes and scales, which ONNX keeps in float32 in any model. */
  private static final Set<String> STEERED = Set.of("Resize", "Upsample", "DequantizeLinear");

  boolean approximates(Layer layer) {
    return mode == Mode.BFP_APPROX && layer.function().isPresent();
  }

  LayerRounding operand(Layer layer, Node node, int index, boolean constant) {
    if (!layer.measured() || (index > 0 && STEERED.contains(node.op()))) {
      return new LayerRounding.None();
    }
    boolean factor = layer.isProduct() && index < 2;
    return switch (mode) {
      case VANILLA, BASELINE, INT8 -> new LayerRounding.None();
      case FP16 -> new LayerRounding.Cast(FloatFormat.FP16, constant);
      case BF16 -> new LayerRounding.Cast(FloatFormat.BF16, constant);
      case FP8_E4M3 ->
          factor ? new LayerRounding.Scaled(FloatFormat.E4M3FN) : new LayerRounding.None();
      case FP8_E5M2 ->
          factor ? new LayerRounding.Scaled(FloatFormat.E5M2) : new LayerRounding.None();
      case BFP, BFP_APPROX ->
          factor ? new LayerRounding.Blocks(blocks, node, index) : new LayerRounding.None();
    };
  }

  LayerRounding result(Layer layer) {
    if (!layer.measured()) {
      return new LayerRounding.None();
    }
    return switch (mode) {
      case VANILLA, BASELINE, INT8 -> new LayerRounding.None();
      case FP16 -> new LayerRounding.Cast(FloatFormat.FP16, false);
      case BF16 -> new LayerRounding.Cast(FloatFormat.BF16, false);
      case FP8_E4M3, FP8_E5M2, BFP, BFP_APPROX ->
          layer.isProduct()
              ? new LayerRounding.None()
              : new LayerRounding.Cast(FloatFormat.FP16, false);
    };
  }
}
