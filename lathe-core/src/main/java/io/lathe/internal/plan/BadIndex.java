package io.lathe.internal.plan;

import io.lathe.error.BadInputException;

/** The error of an index outside its table, which is the same whichever plan finds it. */
public final class BadIndex {
  private BadIndex() {}

  /**
   * Returns the error to throw.
   *
   * @param node the name of the Gather or Scatter node in the user's model
   * @param index as the model gave it, before the table's size is added to a negative one
   * @param size of the table along the indexed axis
   */
  public static BadInputException of(String node, long index, long size) {
    return new BadInputException(
        "index %s is outside the table of node '%s', whose size is %s"
            .formatted(index, node, size));
  }
}
