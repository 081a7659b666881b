package io.lathe.internal.compress;

import java.util.HashMap;
import java.util.Map;

/** Rounds each weight once, however many layers share it and however often the model is built. */
final class Int8WeightCache {
  private record Key(String weights, int axis, Int8Weights.Form form) {}

  private final Map<Key, Int8Weights> rounded = new HashMap<>();

  Int8Weights of(QuantizableLayer layer, Int8Weights.Form form) {
    return rounded.computeIfAbsent(
        new Key(layer.weightName(), layer.axis(), form), _ -> Int8Weights.of(layer, form, _ -> 0));
  }
}
