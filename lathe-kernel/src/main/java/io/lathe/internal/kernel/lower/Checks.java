package io.lathe.internal.kernel.lower;

import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a call must look out for in a formula, by the positions of its terms.
 *
 * <p>A value that overflows FP16 becomes infinite, and most arithmetic keeps it infinite or NaN.
 * Where a function such as ReLU or tanh would make it finite again, the kernel turns it into NaN
 * first. So whatever depends on an overflow is NaN in the outputs, where it is reported, and all
 * else is right. None of this is part of a task's key.
 *
 * @param overflowing the terms that an overflow can make infinite or NaN
 * @param poisoned the terms that it can make NaN, and whose infinities are the model's own
 * @param lookups for each lookup whose indices a call gives, its place in {@link Safeguards#tables}
 */
public record Checks(
    Set<Integer> overflowing, Set<Integer> poisoned, Map<Integer, Integer> lookups) {

  public static final Checks NONE = new Checks(Set.of(), Set.of(), Map.of());

  /** Returns the checks for one term, which holds values of this type. */
  public static Checks of(int term, ElementType type) {
    return type.isNarrow()
        ? new Checks(Set.of(term), Set.of(), Map.of())
        : new Checks(Set.of(), Set.of(term), Map.of());
  }

  /** Returns these checks, and those on the values of another. */
  public Checks and(Checks other) {
    return new Checks(
        union(overflowing, other.overflowing), union(poisoned, other.poisoned), lookups);
  }

  private static Set<Integer> union(Set<Integer> some, Set<Integer> others) {
    return Stream.concat(some.stream(), others.stream()).collect(Collectors.toUnmodifiableSet());
  }

  /** Whether a failure elsewhere can show in this term. */
  public boolean covers(int term) {
    return overflowing.contains(term) || poisoned.contains(term);
  }

  /** Whether a failure elsewhere can show in the formula. */
  public boolean coversAny() {
    return !overflowing.isEmpty() || !poisoned.isEmpty();
  }
}
