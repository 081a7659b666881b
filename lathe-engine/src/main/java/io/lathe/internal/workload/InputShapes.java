package io.lathe.internal.workload;

import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.function.Consumer;

/** The shapes that seeded inputs would have, for work that needs no values. */
public final class InputShapes {
  private InputShapes() {}

  /** Checks the given shapes, and tells {@code assumptions} what it chose for the rest. */
  public static Map<String, Shape> of(
      Model model, Map<String, Shape> given, Consumer<String> assumptions) {
    return Sizes.choose(
        Elements.spelledOut(model, given.keySet(), assumptions),
        given,
        Sequences.longest(model.onnx().graph()),
        assumptions);
  }
}
