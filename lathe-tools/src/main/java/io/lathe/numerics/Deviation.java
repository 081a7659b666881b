package io.lathe.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * How far some values are from those expected. It holds sums, so parts add up to a whole.
 *
 * <p>A NaN or an infinity that both sides have is no error. One that only one side has makes the
 * error infinite.
 *
 * @param elements how many pairs were compared
 * @param signal the sum of the squares of the finite expected values
 * @param noise the sum of the squares of the differences
 * @param maxDelta the largest absolute difference
 * @param nonFinite how many pairs differ in a NaN or an infinity
 */
public record Deviation(
    long elements, double signal, double noise, double maxDelta, long nonFinite) {
  /** The deviation of nothing from nothing. */
  public static final Deviation NONE = new Deviation(0, 0, 0, 0, 0);

  /**
   * Compares all elements of two tensors, or of two like nests of lists, maps and {@link Tensors}.
   * Element types may differ.
   *
   * @throws BadInputException naming the place where the nests or the shapes differ
   */
  public static Deviation between(Object expected, Object actual) {
    return ofEach(expected, actual).values().stream().reduce(NONE, Deviation::plus);
  }

  /**
   * Compares each tensor of two like nests, under its path, such as {@code ['past'][0]}.
   *
   * @throws BadInputException naming the place where the nests or the shapes differ
   */
  public static SequencedMap<String, Deviation> ofEach(Object expected, Object actual) {
    SequencedMap<String, Deviation> found = new LinkedHashMap<>();
    walk("", expected, actual, found);
    return found;
  }

  /** Returns the deviation of these elements and the other's together. */
  public Deviation plus(Deviation other) {
    return new Deviation(
        elements + other.elements,
        signal + other.signal,
        noise + other.noise,
        Math.max(maxDelta, other.maxDelta),
        nonFinite + other.nonFinite);
  }

  /** Returns the mean squared error. */
  public double mse() {
    return elements == 0 ? 0 : noise / (double) elements;
  }

  /** Returns the L2 norm of the differences over that of the expected values. */
  public double relativeL2() {
    return noise == 0 || Double.isInfinite(noise) ? noise : Math.sqrt(noise / signal);
  }

  /** Returns the ratio of signal to quantization noise in decibels: infinite if nothing differs. */
  public double sqnr() {
    return -20 * Math.log10(relativeL2());
  }

  private static void walk(
      String path, @Nullable Object expected, @Nullable Object actual, Map<String, Deviation> out) {
    Object left = expected instanceof Tensors named ? named.asMap() : expected;
    Object right = actual instanceof Tensors named ? named.asMap() : actual;
    if (left instanceof Tensor a && right instanceof Tensor b && a.shape().equals(b.shape())) {
      out.merge(path, measure(a, b), Deviation::plus);
    } else if (left instanceof List<?> a && right instanceof List<?> b && a.size() == b.size()) {
      for (int i = 0; i < a.size(); i++) {
        walk(path + "[" + i + "]", a.get(i), b.get(i), out);
      }
    } else if (left instanceof Map<?, ?> a
        && right instanceof Map<?, ?> b
        && a.keySet().equals(b.keySet())) {
      a.forEach((key, value) -> walk(path + "['" + key + "']", value, b.get(key), out));
    } else {
      throw new BadInputException(
          "cannot compare %s with %s%s"
              .formatted(describe(left), describe(right), path.isEmpty() ? "" : " at " + path));
    }
  }

  private static String describe(@Nullable Object value) {
    return switch (value) {
      case null -> "null";
      case Tensor tensor -> tensor.toString();
      case List<?> list -> "a list of " + list.size();
      case Map<?, ?> map -> "a map of " + map.keySet();
      default -> "a " + value.getClass().getSimpleName() + " (no tensor, list or map)";
    };
  }

  private static Deviation measure(Tensor expected, Tensor actual) {
    Discrepancy found = Discrepancy.of(expected, actual);
    long nonFinite = found.nonFinite().count();
    return new Deviation(
        expected.shape().size(),
        found.signal(),
        nonFinite == 0 ? found.noise() : Double.POSITIVE_INFINITY,
        nonFinite == 0 ? found.maxError() : Double.POSITIVE_INFINITY,
        nonFinite);
  }
}
