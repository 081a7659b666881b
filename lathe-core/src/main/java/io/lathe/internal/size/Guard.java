package io.lathe.internal.size;

import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;

/** A condition on sizes: that one equals another, or is at least the other. */
public record Guard(Size left, boolean isEquality, Size right) {
  public static Guard equal(Size left, Size right) {
    return new Guard(left, true, right);
  }

  public static Guard atLeast(Size left, Size right) {
    return new Guard(left, false, right);
  }

  /** Whether it holds in a call, given each symbol's value. It does not if a size overflows. */
  public boolean holds(Map<String, Long> bindings) {
    try {
      long a = left.evaluate(name -> Objects.requireNonNull(bindings.get(name)));
      long b = right.evaluate(name -> Objects.requireNonNull(bindings.get(name)));
      return isEquality ? a == b : a >= b;
    } catch (ArithmeticException undefined) {
      return false;
    }
  }

  /** Whether it is proved to hold in every call. */
  public boolean isProved() {
    return left.isAtLeast(right) && (!isEquality || right.isAtLeast(left));
  }

  /** Whether it is proved to hold even in calls where symbols are 0. */
  public boolean isProvedFromZero() {
    return left.equals(right)
        || (isFixed() ? isProved() : !isEquality && Prover.provesAtLeast(left, right, 0));
  }

  boolean isFixed() {
    return left.isFixed() && right.isFixed();
  }

  public Set<String> symbols() {
    Set<String> names = new TreeSet<>(left.symbols());
    names.addAll(right.symbols());
    return names;
  }

  public Guard map(UnaryOperator<Size> change) {
    return new Guard(change.apply(left), isEquality, change.apply(right));
  }

  Size slack() {
    return left.minus(right);
  }

  @Override
  public String toString() {
    return left + (isEquality ? " == " : " >= ") + right;
  }
}
