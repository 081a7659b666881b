package io.lathe.internal.seed;

import io.lathe.internal.graph.Node;

/** What a model does with an input, as far as that limits the values that it may hold. */
public sealed interface InputRole {
  /** Nothing is known to limit it. */
  record Data() implements InputRole {}

  /** It says which positions count. */
  record Mask() implements InputRole {}

  /** It numbers the positions of a sequence. */
  record Positions() implements InputRole {}

  /** It picks rows from a table of {@code limit} rows. */
  record Index(long limit) implements InputRole {}

  /** It is a single number that the model compares with this one, such as a sampling rate. */
  record Setting(long expected) implements InputRole {}

  /** Its values decide a shape or an axis at {@code node}, as the scales of a Resize do. */
  record Steering(Node node) implements InputRole {}
}
