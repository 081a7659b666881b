package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.SizeRange;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The shapes that a case's inputs take, and how often.
 *
 * @param ranges of the inputs that the user named
 * @param bins a histogram over the ranges
 */
public record SizeDistribution(Map<String, ShapeRange> ranges, List<Bin> bins) {
  /**
   * A part of the ranges, in which every size is as likely as any other.
   *
   * @param fill the share of a mask's positions that hold tokens, if that is known
   */
  public record Bin(double weight, Map<String, ShapeRange> ranges, @Nullable Double fill) {
    public Bin {
      ranges = Collections.unmodifiableMap(new LinkedHashMap<>(ranges));
    }

    /** Checks that this lies within a case's ranges, and adds the inputs that have one shape. */
    Bin within(Map<String, ShapeRange> outer) {
      ranges.forEach(
          (input, own) -> {
            ShapeRange whole = outer.get(input);
            if (whole == null) {
              throw new BadInputException("the case's 'shapes' have no input '" + input + "'");
            }
            if (!isPart(own, whole)) {
              throw new BadInputException(
                  "'%s' has the sizes %s here, which are not all among the case's %s"
                      .formatted(input, own, whole));
            }
          });
      Map<String, ShapeRange> all = new LinkedHashMap<>(outer);
      all.putAll(ranges);
      outer.forEach(
          (input, whole) -> {
            if (!whole.isExact() && !ranges.containsKey(input)) {
              throw new BadInputException(
                  "each part of a distribution needs the shape of '"
                      + input
                      + "', as it has a range");
            }
          });
      return new Bin(weight, all, fill);
    }

    private static boolean isPart(ShapeRange part, ShapeRange whole) {
      return whole.contains(part.min())
          && whole.contains(part.max())
          && IntStream.range(0, part.axes().size())
              .allMatch(
                  i -> {
                    SizeRange own = part.axes().get(i);
                    return own.isExact() || own.step() % whole.axes().get(i).step() == 0;
                  });
    }
  }

  public SizeDistribution {
    ranges = Collections.unmodifiableMap(new LinkedHashMap<>(ranges));
    bins = bins.stream().filter(bin -> bin.weight() > 0).toList();
    if (bins.isEmpty() || !Double.isFinite(bins.stream().mapToDouble(Bin::weight).sum())) {
      throw new BadInputException("a distribution's weights must have a finite sum above 0");
    }
  }

  /** Returns the distribution in which every size is as likely as any other. */
  public static SizeDistribution uniform(Map<String, ShapeRange> ranges, @Nullable Double fill) {
    return new SizeDistribution(ranges, List.of(new Bin(1, ranges, fill)));
  }

  /** Whether there is more than one shape. */
  public boolean varies() {
    return !ranges.values().stream().allMatch(ShapeRange::isExact);
  }

  boolean hasFill() {
    return bins.stream().anyMatch(bin -> bin.fill() != null);
  }
}
