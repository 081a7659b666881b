package io.lathe.model;

import io.lathe.tensor.TensorType;

/**
 * One input or output of a model. A sequence is listed as {@code name[*]}, for the tensors {@code
 * name[0]}, {@code name[1]} and so on, and a map as {@code name.keys} and {@code name.values}.
 *
 * @param optional whether it may be absent: an input with a default, or a value of optional type
 */
public record Port(String name, TensorType type, boolean optional) {
  @Override
  public String toString() {
    return name + ": " + type;
  }
}
