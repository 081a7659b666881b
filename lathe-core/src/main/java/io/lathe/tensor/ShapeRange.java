package io.lathe.tensor;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Internal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The shapes that an input takes, as a range of sizes for each axis.
 *
 * {@snippet :
 * ShapeRange sentences = ShapeRange.parse("1..32x8..512");
 * }
 */
public record ShapeRange(List<SizeRange> axes) {
  private static final Pattern AXIS =
      Pattern.compile(
          "([-+]?\\d{1,18})(?:\\h*\\.\\.\\h*(-?\\d{1,18})(?:\\h*:\\h*(-?\\d{1,18}))?)?");

  /**
   * Checks the range.
   *
   * @throws BadInputException if its largest shape has too many elements
   */
  public ShapeRange {
    axes = List.copyOf(axes);
    var _ = Shape.of(axes.stream().mapToLong(SizeRange::max).toArray());
  }

  /** Returns the range that holds only this shape. */
  public static ShapeRange of(Shape shape) {
    return of(shape, shape);
  }

  /**
   * Returns every shape between two.
   *
   * @throws BadInputException if their ranks differ, or the first is the larger on some axis
   */
  public static ShapeRange of(Shape min, Shape max) {
    if (min.rank() != max.rank()) {
      throw new BadInputException("the ends %s and %s differ in rank".formatted(min, max));
    }
    return new ShapeRange(
        IntStream.range(0, min.rank())
            .mapToObj(i -> SizeRange.of(min.dim(i), max.dim(i)))
            .toList());
  }

  /**
   * Reads {@code 1..32x8..512} or {@code [1..32, 8..512]}. An axis may have one size, or a step, as
   * in {@code 1x3x256..1024:32x256..1024:32}.
   *
   * @throws BadInputException if the text is no such thing
   */
  public static ShapeRange parse(String text) {
    return read(text)
        .orElseThrow(
            () ->
                new BadInputException(
                    "'" + text + "' is not a list of sizes and ranges, as in 1..32x8..512"));
  }

  /**
   * Does what {@link #parse} does, but returns nothing if the syntax is wrong.
   *
   * @hidden
   */
  @Internal
  public static Optional<ShapeRange> read(String text) {
    String sizes = text.strip().replaceFirst("^[(\\[](.*?),?\\s*[)\\]]$", "$1");
    List<SizeRange> axes = new ArrayList<>();
    for (String size :
        sizes.isBlank() ? List.<String>of() : Arrays.asList(sizes.split("[xX×,]", -1))) {
      Matcher axis = AXIS.matcher(size.strip());
      if (!axis.matches()) {
        return Optional.empty();
      }
      long min = Long.parseLong(axis.group(1));
      if (min < 0 && axis.group(2) == null) {
        throw new BadInputException("shape " + text.strip() + " has a negative size");
      }
      axes.add(
          new SizeRange(
              min,
              Long.parseLong(Objects.requireNonNullElse(axis.group(2), axis.group(1))),
              Long.parseLong(Objects.requireNonNullElse(axis.group(3), "1"))));
    }
    return Optional.of(new ShapeRange(axes));
  }

  /** Returns the smallest shape. */
  public Shape min() {
    return Shape.of(axes.stream().mapToLong(SizeRange::min).toArray());
  }

  /** Returns the largest shape. */
  public Shape max() {
    return Shape.of(axes.stream().mapToLong(SizeRange::max).toArray());
  }

  /** Whether there is only one shape. */
  public boolean isExact() {
    return axes.stream().allMatch(SizeRange::isExact);
  }

  public boolean contains(Shape shape) {
    boolean inside = shape.rank() == axes.size();
    for (int i = 0; inside && i < axes.size(); i++) {
      inside = axes.get(i).contains(shape.dim(i));
    }
    return inside;
  }

  /** Returns the sizes as in {@code [1..32,8..512]}. */
  @Override
  public String toString() {
    return axes.stream().map(SizeRange::toString).collect(Collectors.joining(",", "[", "]"));
  }
}
