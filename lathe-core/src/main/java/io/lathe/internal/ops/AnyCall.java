package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import java.util.List;

/** Assumes only that a call succeeds. Any open size may be 0, and no two need be equal. */
enum AnyCall implements Assumptions {
  INSTANCE;

  @Override
  public Size size(Dim dim) {
    return Unknowns.axis(dim);
  }

  @Override
  public Dim dim(Size size) {
    return Unknowns.label(size);
  }

  @Override
  public Size simplify(Size size) {
    return size;
  }

  /** Once an axis of unknown size has a symbol, later nodes can tell that it is the same axis. */
  @Override
  public Size axis(Size size) {
    return isProved(Guard.atLeast(size, Size.ZERO)) ? size : Unknowns.axis(new Dim.Unknown());
  }

  @Override
  public int choose(List<Guard> alternatives) {
    for (int i = 0; i < alternatives.size(); i++) {
      if (isProved(alternatives.get(i))) {
        return i;
      }
    }
    return -1;
  }

  @Override
  public boolean admit(Guard guard) {
    // Operands whose fixed sizes do not fit have no result, so no kernel is made for them.
    return !(guard.isEquality() && guard.symbols().isEmpty()) || guard.isProved();
  }

  private static boolean isProved(Guard guard) {
    return guard.isProvedFromZero()
        && (guard.left().equals(guard.right())
            || guard.symbols().stream().noneMatch(Unknowns::isInteger));
  }
}
