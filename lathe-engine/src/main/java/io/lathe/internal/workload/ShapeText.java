package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import java.util.Arrays;
import java.util.Optional;

/** A shape as people type it. */
public final class ShapeText {
  private ShapeText() {}

  /**
   * Reads {@code 8x3x224x224}, {@code 8,3,224,224} or Python's tuple; no sizes mean a scalar.
   *
   * @return nothing if the text is not a list of whole numbers
   */
  public static Optional<Shape> parse(String text) {
    String sizes = text.strip().replaceFirst("^[(\\[](.*?),?\\s*[)\\]]$", "$1");
    if (sizes.isBlank()) {
      return Optional.of(Shape.of());
    }
    try {
      return Optional.of(
          Shape.of(
              Arrays.stream(sizes.split("[xX×,]", -1))
                  .mapToLong(size -> Long.parseLong(size.strip()))
                  .toArray()));
    } catch (NumberFormatException _) {
      return Optional.empty();
    }
  }
}
