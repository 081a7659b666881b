package io.lathe.model;

import io.lathe.tensor.TensorType;

/**
 * One input or output of a model.
 *
 * @param optional whether the model has a default for this input
 */
public record Port(String name, TensorType type, boolean optional) {
  @Override
  public String toString() {
    return name + ": " + type;
  }
}
