package io.lathe.internal.sweep;

import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Axes of a call's inputs that change their size together. */
record Axes(List<Place> places) {
  record Place(String input, int axis, Dim dim) {}

  static Axes named(String symbol, Signature signature, Map<String, Shape> shapes) {
    return open(signature, shapes).where(place -> place.dim().equals(new Dim.Symbol(symbol)));
  }

  /** Those called a batch; or else the open first axes that are as long as the first of them. */
  static Axes batch(Signature signature, Map<String, Shape> shapes) {
    Axes open = open(signature, shapes);
    Axes called =
        open.where(place -> place.dim().toString().toLowerCase(Locale.ROOT).contains("batch"));
    if (!called.places.isEmpty()) {
      return called;
    }
    Axes leading = open.where(place -> place.axis() == 0);
    Long size = leading.sizeIn(shapes);
    return leading.where(place -> size != null && sizeOf(place, shapes) == size);
  }

  private static Axes open(Signature signature, Map<String, Shape> shapes) {
    List<Place> places = new ArrayList<>();
    shapes.forEach(
        (name, shape) -> {
          List<Dim> dims = signature.input(name).flatMap(port -> port.type().dims()).orElse(null);
          for (int axis = 0; axis < shape.rank(); axis++) {
            Dim dim = dims == null || axis >= dims.size() ? new Dim.Unknown() : dims.get(axis);
            if (!(dim instanceof Dim.Fixed)) {
              places.add(new Place(name, axis, dim));
            }
          }
        });
    return new Axes(places);
  }

  private Axes where(Predicate<Place> test) {
    return new Axes(places.stream().filter(test).toList());
  }

  @Nullable Long sizeIn(Map<String, Shape> shapes) {
    return places.isEmpty() ? null : sizeOf(places.getFirst(), shapes);
  }

  private static long sizeOf(Place place, Map<String, Shape> shapes) {
    return Objects.requireNonNull(shapes.get(place.input())).dim(place.axis());
  }

  Map<String, Shape> resized(Map<String, Shape> shapes, long size) {
    Map<String, Shape> result = new LinkedHashMap<>(shapes);
    for (Place place : places) {
      result.computeIfPresent(
          place.input(),
          (_, shape) -> {
            long[] sizes = shape.toArray();
            sizes[place.axis()] = size;
            return Shape.of(sizes);
          });
    }
    return result;
  }
}
