package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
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
    return ShapeRange.read(text).filter(ShapeRange::isExact).map(ShapeRange::min);
  }
}
