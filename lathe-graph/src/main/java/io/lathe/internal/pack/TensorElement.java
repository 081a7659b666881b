package io.lathe.internal.pack;

import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;

/** One element of a value. Its coordinates may be symbolic, and then it stands for many. */
record TensorElement(String value, List<Size> coordinates) {
  TensorElement {
    coordinates = List.copyOf(coordinates);
  }

  Size at(int axis) {
    return coordinates.get(axis < 0 ? axis + coordinates.size() : axis);
  }

  /** Returns the element of another value that differs in one coordinate. */
  TensorElement in(String other, int axis, Size coordinate) {
    List<Size> changed = new ArrayList<>(coordinates);
    changed.set(axis, coordinate);
    return new TensorElement(other, changed);
  }
}
