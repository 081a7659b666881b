package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Guards;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Assumes what rules need, and records it in guards. The name of an open axis is the text of its
 * size, and every open size is at least 1.
 */
final class GuardedCall implements Assumptions {
  private final Guards guards;
  private final Map<String, Size> parsed = new HashMap<>();

  GuardedCall(Guards guards) {
    this.guards = guards;
  }

  @Override
  public Size size(Dim dim) {
    return dim instanceof Dim.Symbol(String text)
        ? simplify(parsed.computeIfAbsent(text, Size::parse))
        : Unknowns.axis(dim);
  }

  @Override
  public Size simplify(Size size) {
    return guards.simplify(size);
  }

  @Override
  public Dim dim(Size size) {
    if (size.isFixed()) {
      return new Dim.Fixed(size.value());
    }
    return isKnown(size) ? new Dim.Symbol(size.toString()) : new Dim.Unknown();
  }

  static boolean isKnown(Size size) {
    return size.symbols().stream().noneMatch(Unknowns::isMadeUp);
  }

  @Override
  public Size axis(Size size) {
    Size simple = simplify(size);
    return admit(Guard.atLeast(simple, simple.isFixed() ? Size.ZERO : Size.ONE))
        ? simple
        : Unknowns.axis(new Dim.Unknown());
  }

  @Override
  public int choose(List<Guard> alternatives) {
    return alternatives.stream().allMatch(way -> isKnown(way.left()) && isKnown(way.right()))
        ? Undecided.attempt(() -> guards.choose(alternatives)).orElse(-1)
        : -1;
  }

  @Override
  public boolean admit(Guard guard) {
    return choose(List.of(guard)) == 0;
  }
}
