package io.lathe.internal.element;

import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;

/** One element of a value. Its coordinates may be symbolic, and then it stands for many. */
public record TensorElement(String value, List<Size> coordinates) {
  public TensorElement {
    coordinates = List.copyOf(coordinates);
  }

  public Size at(int axis) {
    return coordinates.get(axis < 0 ? axis + coordinates.size() : axis);
  }

  /** Returns the element of another value that differs in one coordinate. */
  public TensorElement in(String other, int axis, Size coordinate) {
    List<Size> changed = new ArrayList<>(coordinates);
    changed.set(axis, coordinate);
    return new TensorElement(other, changed);
  }
}
