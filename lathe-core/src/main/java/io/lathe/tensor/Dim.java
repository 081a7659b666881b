package io.lathe.tensor;

/** What a model says about the size of one axis. */
public sealed interface Dim {
  /** A size that never changes. */
  record Fixed(long size) implements Dim {
    @Override
    public String toString() {
      return Long.toString(size);
    }
  }

  /** A size that each call chooses, under a name such as {@code batch}. */
  record Symbol(String name) implements Dim {
    @Override
    public String toString() {
      return name;
    }
  }

  /** A size about which nothing is known. Two unknown sizes need not be the same. */
  record Unknown() implements Dim {
    @Override
    public String toString() {
      return "?";
    }
  }
}
