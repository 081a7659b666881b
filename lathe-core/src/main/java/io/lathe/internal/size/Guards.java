package io.lathe.internal.size;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The conditions on sizes that have been relied on so far. Where a graph may go several ways,
 * samples say which to take, and a guard then holds every call to that way.
 */
public final class Guards {
  private final List<Equation> equations = new ArrayList<>();
  private final List<Guard> others = new ArrayList<>();
  private final Map<Size, Size> simplified = new HashMap<>();

  /** The symbols' values in those samples that meet all guards. */
  private final List<Map<String, Long>> samples;

  private int solved;

  /** Without samples, each choice falls on the first way that is not ruled out. */
  public Guards(List<Guard> given, List<Map<String, Long>> samples) {
    this.samples = new ArrayList<>(samples);
    given.forEach(this::add);
  }

  public List<Guard> toList() {
    return Stream.concat(equations.stream().map(Equation::toGuard), others.stream()).toList();
  }

  public List<Map<String, Long>> samples() {
    return List.copyOf(samples);
  }

  /** Returns a count that rises whenever {@link #simplify} learns something. */
  public int version() {
    return solved;
  }

  /** Returns the one form of all sizes that the guards make equal to this one. */
  public Size simplify(Size size) {
    if (size.isFixed() || equations.isEmpty()) {
      return size;
    }
    return simplified.computeIfAbsent(
        size,
        result -> {
          for (Equation equation : equations) {
            result = equation.applyTo(result);
          }
          return result;
        });
  }

  /** Makes a condition hold, unless no sample meets it. */
  public boolean assume(Guard guard) {
    return choose(List.of(guard)) == 0;
  }

  /**
   * Makes one of some conditions hold: one that does already, or else the first that all samples
   * meet, or else the first that any does. The samples that fail it count no longer.
   *
   * @return its index, or -1 if there is none
   */
  public int choose(List<Guard> alternatives) {
    List<Guard> ways = alternatives.stream().map(way -> way.map(this::simplify)).toList();
    int implied = first(ways, this::implies);
    if (implied >= 0) {
      return implied;
    }
    int chosen = first(ways, way -> samples.stream().noneMatch(fails(way)) && isPossible(way));
    if (chosen < 0) {
      chosen = first(ways, way -> !samples.stream().allMatch(fails(way)) && isPossible(way));
    }
    if (chosen >= 0) {
      samples.removeIf(fails(ways.get(chosen)));
      add(ways.get(chosen));
    }
    return chosen;
  }

  private static int first(List<Guard> ways, Predicate<Guard> test) {
    return IntStream.range(0, ways.size()).filter(i -> test.test(ways.get(i))).findAny().orElse(-1);
  }

  /** A sample says nothing about a symbol that was added after it was taken. */
  private static Predicate<Map<String, Long>> fails(Guard guard) {
    return sample -> sample.keySet().containsAll(guard.symbols()) && !guard.holds(sample);
  }

  private boolean isPossible(Guard guard) {
    if (guard.isFixed()) {
      return guard.isProved();
    }
    return !implies(Guard.atLeast(guard.right(), guard.left().plus(1)))
        && !(guard.isEquality() && implies(Guard.atLeast(guard.left(), guard.right().plus(1))));
  }

  private boolean implies(Guard guard) {
    return guard.isProved()
        || (!guard.isFixed() && others.stream().anyMatch(known -> follows(guard, known)));
  }

  private static boolean follows(Guard guard, Guard known) {
    return guard.isEquality()
        ? known.isEquality()
            && List.of(known.slack(), known.slack().times(-1)).contains(guard.slack())
        : guard.slack().isAtLeast(known.slack());
  }

  private void add(Guard given) {
    Guard guard = given.map(this::simplify);
    if (implies(guard)) {
      return;
    }
    Optional<Equation> solution =
        guard.isEquality() && !guard.slack().isFixed()
            ? Equation.solve(guard.slack())
            : Optional.empty();
    if (solution.isEmpty()) {
      others.removeIf(weaker -> follows(/* guard= */ weaker, /* known= */ guard));
      others.add(guard);
      return;
    }
    Equation equation = solution.orElseThrow();
    List<Guard> stale = new ArrayList<>();
    for (Equation earlier : List.copyOf(equations)) {
      if (!earlier.toGuard().map(equation::applyTo).equals(earlier.toGuard())) {
        equations.remove(earlier);
        stale.add(earlier.toGuard());
      }
    }
    stale.addAll(others);
    others.clear();
    equations.add(equation);
    simplified.clear();
    solved++;
    stale.forEach(this::add);
  }
}
