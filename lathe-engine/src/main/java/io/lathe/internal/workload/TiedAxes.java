package io.lathe.internal.workload;

import static java.util.Objects.requireNonNull;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.SizeRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;

/**
 * Finds which of the axes that have ranges move together, and so form one variable. Those are axes
 * that the model names alike, and axes of different inputs that have the same range, since
 * exporters often name them apart. A decoder's mask is as long as its cache and its new tokens.
 */
final class TiedAxes {
  private record Place(String input, int index, Dim dim, SizeRange range) {
    SizeRange in(Map<String, ShapeRange> ranges) {
      return requireNonNull(ranges.get(input)).axes().get(index);
    }
  }

  /** An axis that is as long as some others and a constant together. */
  private record Sum(List<Place> parts, long constant) {}

  private final List<Place> places = new ArrayList<>();
  private final Map<Place, Integer> variables = new LinkedHashMap<>();
  private final Map<Place, Sum> sums = new HashMap<>();
  private int count;

  TiedAxes(Signature signature, SizeDistribution sizes) {
    sizes.ranges().forEach((input, range) -> add(signature, input, range));
    // A histogram tells what calls there were, which is better evidence than a name.
    if (sizes.varies() && sizes.bins().size() == 1) {
      places.forEach(this::requireAgreement);
    }
    for (Place place : places) {
      if (!place.range().isExact()) {
        sumFor(place)
            .ifPresentOrElse(
                sum -> sums.put(place, sum), () -> variables.put(place, variableFor(place)));
      }
    }
  }

  private void add(Signature signature, String input, ShapeRange range) {
    Optional<Port> port = signature.inputs().stream().filter(p -> p.name().equals(input)).findAny();
    List<Dim> dims = port.flatMap(each -> each.type().dims()).orElse(null);
    if (dims != null && !range.isExact() && dims.size() != range.axes().size()) {
      throw new BadInputException(
          "input '%s' is given as %s, but the model takes %s"
              .formatted(input, range, port.orElseThrow().type()));
    }
    for (int i = 0; i < range.axes().size(); i++) {
      Dim dim = dims == null || i >= dims.size() ? new Dim.Unknown() : dims.get(i);
      SizeRange sizes = range.axes().get(i);
      if (dim instanceof Dim.Fixed(long size) && !sizes.isExact()) {
        throw new BadInputException(
            "axis %s of input '%s' cannot take %s, as the model fixes it at %s: export the model with that axis open"
                .formatted(i, input, sizes, size));
      }
      places.add(new Place(input, i, dim, sizes));
    }
  }

  private void requireAgreement(Place place) {
    for (Place other : places) {
      if (place.dim() instanceof Dim.Symbol(String name)
          && place.dim().equals(other.dim())
          && !place.range().equals(other.range())
          && !(place.range().isExact() && other.range().isExact())) {
        throw new BadInputException(
            "the model's axis '%s' is given %s in '%s' and %s in '%s': give both the same range"
                .formatted(name, place.range(), place.input(), other.range(), other.input()));
      }
    }
  }

  private Optional<Sum> sumFor(Place total) {
    if (Sizes.Axis.of(total.dim()) != Sizes.Axis.TOTAL) {
      return Optional.empty();
    }
    SizeRange whole = total.range();
    for (Place past : of(Sizes.Axis.PAST)) {
      for (Place tokens : of(Sizes.Axis.SEQUENCE)) {
        if (past.range().min() + tokens.range().min() <= whole.min()
            && past.range().max() + tokens.range().max() >= whole.max()) {
          return Optional.of(new Sum(List.of(past, tokens), 0));
        }
      }
      if (past.range().max() - past.range().min() == whole.max() - whole.min()) {
        return Optional.of(new Sum(List.of(past), whole.min() - past.range().min()));
      }
    }
    return Optional.empty();
  }

  private List<Place> of(Sizes.Axis kind) {
    return places.stream().filter(place -> Sizes.Axis.of(place.dim()) == kind).toList();
  }

  private int variableFor(Place place) {
    List<Place> alike =
        variables.keySet().stream().filter(each -> each.range().equals(place.range())).toList();
    // An image's height and width may have one range, and are still two variables.
    List<Integer> taken =
        alike.stream()
            .filter(each -> each.input().equals(place.input()))
            .map(variables::get)
            .toList();
    return alike.stream()
        .filter(each -> place.dim() instanceof Dim.Symbol && each.dim().equals(place.dim()))
        .findFirst()
        .or(() -> alike.stream().filter(each -> !taken.contains(variables.get(each))).findFirst())
        .map(variables::get)
        .orElseGet(() -> count++);
  }

  /** Returns how many variables there are. */
  int count() {
    return count;
  }

  /**
   * Returns the shapes at one point of the ranges, or of a part of them.
   *
   * @param position for each variable, how far it is along its range, from 0 to 1
   * @param odd whether to move to the nearest odd size, where the range has one
   */
  Map<String, Shape> shapes(
      Map<String, ShapeRange> ranges, IntToDoubleFunction position, boolean odd) {
    Map<String, long[]> sizes = new LinkedHashMap<>();
    ranges.forEach((input, range) -> sizes.put(input, range.min().toArray()));
    variables.forEach(
        (place, variable) ->
            requireNonNull(sizes.get(place.input()))[place.index()] =
                at(place.in(ranges), position.applyAsDouble(variable), odd));
    sums.forEach(
        (place, sum) ->
            requireNonNull(sizes.get(place.input()))[place.index()] =
                sum.constant()
                    + sum.parts().stream()
                        .mapToLong(part -> requireNonNull(sizes.get(part.input()))[part.index()])
                        .sum());
    Map<String, Shape> shapes = new LinkedHashMap<>();
    sizes.forEach((input, dims) -> shapes.put(input, Shape.of(dims)));
    return shapes;
  }

  static long at(SizeRange range, double position, boolean odd) {
    long index = Math.clamp((long) Math.ceil(position * (double) range.count()), 1, range.count());
    long size = range.min() + (index - 1) * range.step();
    long next = size + range.step();
    return odd && size % 2 == 0 && next % 2 == 1 && next <= range.max() ? next : size;
  }
}
