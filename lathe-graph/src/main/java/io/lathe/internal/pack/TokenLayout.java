package io.lathe.internal.pack;

import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where a value has its tokens: each axis as a product of factors, from the outermost in. So the
 * axes of {@code [12·batch, length, 32]} may be (batch, 12), (length) and (32).
 *
 * <p>The packed form of the value has one axis for the tokens, and then its {@link #features}.
 */
record TokenLayout(List<List<Factor>> axes) {
  enum Kind {
    BATCH,
    LENGTH,
    FEATURE
  }

  /** The size of a feature is fixed. */
  record Factor(Kind kind, Size size) {
    static Factor feature(Size size) {
      return new Factor(Kind.FEATURE, size);
    }

    boolean isFeature() {
      return kind == Kind.FEATURE;
    }
  }

  /**
   * Takes the first axes of these sizes for the batch and the length. A batch that is always 1 is
   * no factor.
   */
  static Optional<TokenLayout> guess(List<Size> dims, Size batch, Size length) {
    List<Factor> wanted = new ArrayList<>(List.of(new Factor(Kind.LENGTH, length)));
    if (!batch.is(1)) {
      wanted.addFirst(new Factor(Kind.BATCH, batch));
    }
    List<List<Factor>> axes = new ArrayList<>();
    for (Size dim : dims) {
      Factor factor =
          wanted.stream().filter(f -> f.size.equals(dim)).findFirst().orElse(Factor.feature(dim));
      wanted.remove(factor);
      axes.add(List.of(factor));
    }
    return wanted.isEmpty() ? of(axes) : Optional.empty();
  }

  private static Optional<TokenLayout> of(List<List<Factor>> axes) {
    return Optional.of(new TokenLayout(axes))
        .filter(
            layout ->
                layout.factors().stream()
                    .filter(Factor::isFeature)
                    .allMatch(factor -> factor.size.isFixed() && factor.size.value() > 0));
  }

  int rank() {
    return axes.size();
  }

  List<Factor> factors() {
    return axes.stream().flatMap(List::stream).toList();
  }

  /** Returns the axis that has this factor, or -1. */
  int axisOf(Kind kind) {
    return IntStream.range(0, rank())
        .filter(axis -> axes.get(axis).stream().anyMatch(factor -> factor.kind == kind))
        .findFirst()
        .orElse(-1);
  }

  boolean hasTokens(int axis) {
    return !axes.get(axis).stream().allMatch(Factor::isFeature);
  }

  /** Whether an axis is the length, and nothing else. */
  boolean isLength(int axis) {
    return axis == axisOf(Kind.LENGTH) && axes.get(axis).size() == 1;
  }

  boolean hasFeatures(int axis) {
    return axes.get(axis).stream().anyMatch(Factor::isFeature);
  }

  /** Returns what is left of each axis without the tokens, for those of which something is. */
  long[] features() {
    return IntStream.range(0, rank())
        .filter(this::hasFeatures)
        .mapToLong(axis -> size(axes.get(axis).stream().filter(Factor::isFeature)).value())
        .toArray();
  }

  /** Returns where an axis that has features is in the packed form. */
  int packedAxis(int axis) {
    return 1 + (int) IntStream.range(0, axis).filter(this::hasFeatures).count();
  }

  private static Size size(Stream<Factor> factors) {
    return Size.product(factors.map(Factor::size).toList());
  }

  /** Whether both hold the same tokens and features in the same order. */
  boolean hasTokensLike(TokenLayout other) {
    return withoutOnes().equals(other.withoutOnes());
  }

  List<Factor> withoutOnes() {
    return factors().stream().filter(factor -> !factor.size.is(1)).toList();
  }

  /** Returns the axes of the tokens, unless they hold features too, or position after position. */
  Optional<PaddedRows.Axes> plainAxes() {
    int length = axisOf(Kind.LENGTH);
    int batch = axisOf(Kind.BATCH) < 0 ? length : axisOf(Kind.BATCH);
    boolean plain =
        !hasFeatures(batch)
            && !hasFeatures(length)
            && axes.get(length).getLast().kind == Kind.LENGTH;
    return plain ? Optional.of(new PaddedRows.Axes(rank(), batch, length)) : Optional.empty();
  }

  TokenLayout permuted(List<Integer> order) {
    return new TokenLayout(order.stream().map(axes::get).toList());
  }

  /** Returns the layout after a reshape, unless that cuts through the batch or the length. */
  Optional<TokenLayout> reshaped(List<Size> dims) {
    List<Factor> left = new ArrayList<>();
    for (Factor factor : factors()) {
      if (factor.isFeature() && !left.isEmpty() && left.getLast().isFeature()) {
        left.add(Factor.feature(left.removeLast().size.times(factor.size)));
      } else if (!factor.size.is(1)) {
        left.add(factor);
      }
    }
    List<List<Factor>> regrouped = new ArrayList<>();
    for (Size dim : dims) {
      List<Factor> axis = new ArrayList<>();
      for (Size rest = dim; !rest.is(1); ) {
        if (left.isEmpty()) {
          return Optional.empty();
        }
        Factor next = left.removeFirst();
        Optional<Size> after = rest.exactQuotient(next.size);
        if (after.isEmpty()) {
          Optional<Size> inner = next.size.exactQuotient(rest).filter(_ -> next.isFeature());
          if (inner.isEmpty()) {
            return Optional.empty();
          }
          left.addFirst(Factor.feature(inner.get()));
        }
        axis.add(after.isEmpty() ? Factor.feature(rest) : next);
        rest = after.orElse(Size.ONE);
      }
      regrouped.add(axis.isEmpty() ? List.of(Factor.feature(Size.ONE)) : axis);
    }
    return left.isEmpty() ? of(regrouped) : Optional.empty();
  }

  /**
   * Returns the layout of a value of these sizes that has its tokens where this one does, counted
   * from the last axis.
   */
  Optional<TokenLayout> resized(List<Size> dims) {
    List<List<Factor>> resized = new ArrayList<>();
    for (int axis = rank() - dims.size(); axis < rank(); axis++) {
      Size dim = dims.get(resized.size());
      boolean tokens = axis >= 0 && hasTokens(axis);
      if (tokens && !size(axes.get(axis).stream()).equals(dim)) {
        return Optional.empty();
      }
      resized.add(tokens ? axes.get(axis) : List.of(Factor.feature(dim)));
    }
    return dims.size() < rank() ? Optional.empty() : of(resized);
  }

  /**
   * Returns the layout, at this rank, of an operand that broadcasts to this value. It may lack the
   * batch, the length or both.
   */
  TokenLayout ofOperand(List<Size> dims) {
    List<List<Factor>> kept = new ArrayList<>();
    for (int axis = 0; axis < rank(); axis++) {
      int own = axis - rank() + dims.size();
      Size dim = own < 0 ? Size.ONE : dims.get(own);
      if (hasTokens(axis) && !dim.is(1)) {
        kept.add(axes.get(axis));
      } else {
        kept.add(hasFeatures(axis) ? List.of(Factor.feature(dim)) : List.of());
      }
    }
    return new TokenLayout(kept);
  }

  /** Returns this layout with {@code count} axes of size 1 in the place of one. */
  TokenLayout replacing(int axis, int count) {
    List<List<Factor>> changed = new ArrayList<>(axes);
    changed.remove(axis);
    changed.addAll(axis, Collections.nCopies(count, List.of(Factor.feature(Size.ONE))));
    return new TokenLayout(changed);
  }

  /** Returns the coordinates of an element, given its index in each of the {@link #factors}. */
  List<Size> coordinates(IntFunction<Size> indices) {
    List<Size> coordinates = new ArrayList<>();
    int number = 0;
    for (List<Factor> axis : axes) {
      Size coordinate = Size.ZERO;
      for (Factor factor : axis) {
        coordinate = coordinate.times(factor.size).plus(indices.apply(number++));
      }
      coordinates.add(coordinate);
    }
    return coordinates;
  }
}
