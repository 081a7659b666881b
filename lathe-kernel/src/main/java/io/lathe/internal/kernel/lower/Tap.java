package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A coordinate that an interpolation reads along one axis if a condition holds, with its weight.
 */
record Tap(Expr at, Expr weight, Expr when) {
  private static final Expr WHOLE = Expr.real(1);

  static Tap only(Expr at) {
    return new Tap(at, WHOLE, Expr.TRUE);
  }

  /** Returns for each axis the tap at the element's own coordinate, in a list that can change. */
  static List<List<Tap>> identity(int rank) {
    return new ArrayList<>(Expr.axes(0, rank).stream().map(at -> List.of(only(at))).toList());
  }

  static List<Tap> linear(Expr place) {
    Expr low = place.apply("floor");
    Expr share = place.minus(low);
    return List.of(
        new Tap(low.toInt(), WHOLE.minus(share), Expr.TRUE),
        new Tap(low.toInt().plus(1), share, Expr.TRUE));
  }

  static List<Tap> cubic(Expr place, float slope) {
    Expr low = place.apply("floor");
    return IntStream.rangeClosed(-1, 2)
        .mapToObj(
            i ->
                new Tap(
                    low.toInt().plus(i),
                    keys(place.minus(low).plus(-i).apply("abs"), slope),
                    Expr.TRUE))
        .toList();
  }

  /** Returns Keys's cubic weight at a distance, for the slope that it has at a distance of 1. */
  static Expr keys(Expr distance, float slope) {
    Expr near =
        distance
            .times(Expr.real(slope + 2))
            .minus(Expr.real(slope + 3))
            .times(distance)
            .times(distance)
            .plus(1);
    Expr far =
        distance.plus(-5).times(distance).plus(8).times(distance).plus(-4).times(Expr.real(slope));
    return distance
        .isBelow(Expr.of(1))
        .choose(near, distance.isBelow(Expr.of(2)).choose(far, Expr.of(0)));
  }

  Tap onlyIf(Expr condition) {
    return new Tap(at, weight, when.and(condition));
  }

  Tap weighted(Expr other) {
    return new Tap(at, other, when);
  }

  /** Returns it within an axis, as {@link Rearrangements#continued} does. */
  Tap continued(String mode, Size size) {
    return new Tap(Rearrangements.continued(mode, at, size), weight, when);
  }

  /** Returns the weighted sum of a view over each choice of one tap for every axis. */
  static Expr sum(View input, List<List<Tap>> taps) {
    return sum(input, taps, List.of(), Expr.TRUE);
  }

  private static Expr sum(View input, List<List<Tap>> taps, List<Expr> chosen, Expr when) {
    if (chosen.size() == taps.size()) {
      return new Expr.Read(input, chosen, when);
    }
    return taps.get(chosen.size()).stream()
        .map(
            tap -> {
              List<Expr> at = Stream.concat(chosen.stream(), Stream.of(tap.at)).toList();
              Expr value = sum(input, taps, at, when.and(tap.when));
              return tap.weight.equals(WHOLE) ? value : value.times(tap.weight);
            })
        .reduce(Expr::plus)
        .orElseThrow();
  }
}
