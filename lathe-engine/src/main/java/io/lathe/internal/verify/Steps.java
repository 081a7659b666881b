package io.lathe.internal.verify;

import io.lathe.internal.graph.Node;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.Fill;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Locale;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;

/**
 * The integers that a quantizer may give. Either neighbour of a tie is right, so an integer's error
 * is how far the value before rounding must have been off to give it.
 *
 * @param middle for each element, in steps, the middle of what is right
 * @param reach how far from it an integer may lie
 * @param zero the integer that stands for zero
 */
record Steps(LongToDoubleFunction middle, LongToDoubleFunction reach, LongToDoubleFunction zero) {
  /** For a QuantizeLinear, given its operands and the reference's result. */
  static Steps onGrid(Node node, Tensor x, Tensor scale, Optional<Tensor> zeroPoint, Tensor q) {
    DataType type = q.dataType();
    if (type.isFloat()) {
      // The steps of a narrow float grow with it, and the coarsest are half of it.
      return new Steps(q::getDouble, i -> Math.max(Math.abs(q.getDouble(i)), 1) / 2, _ -> 0);
    }
    LongUnaryOperator group = groups(node, x.shape(), scale.shape());
    LongToDoubleFunction zero =
        i -> zeroPoint.isPresent() ? zeroPoint.get().getDouble(group.applyAsLong(i)) : 0;
    double least = type.name().startsWith("U") ? 0 : -Math.scalb(1.0, type.bits() - 1);
    double most = least + Math.scalb(1.0, type.bits()) - 1;
    // 16-bit floats are divided in their own type, whose spacing at 255 is an eighth.
    double reach = x.dataType() == DataType.FLOAT32 ? 0.5 : 0.75;
    return new Steps(
        i -> {
          double steps = x.getDouble(i) / scale.getDouble(group.applyAsLong(i));
          return Math.clamp(steps + zero.applyAsDouble(i), least, most);
        },
        _ -> reach,
        zero);
  }

  /**
   * Also allows what the integer kernel of a Softmax gives, which takes the reciprocal of its
   * result's scale as a whole number.
   */
  Steps afterSoftmax(Tensor scale) {
    double step = scale.getDouble(0);
    double shortfall = step * (1 / step - Math.floor(1 / step - 1e-4));
    return new Steps(
        middle,
        i -> reach.applyAsDouble(i) + shortfall * (middle.applyAsDouble(i) - zero.applyAsDouble(i)),
        zero);
  }

  /** Returns which scale each element has: one for all, one along an axis, or one for a block. */
  private static LongUnaryOperator groups(Node node, Shape x, Shape scale) {
    if (scale.size() == 1) {
      return _ -> 0;
    }
    int axis = Math.floorMod(node.intAttribute("axis", 1), x.rank());
    long inner = LongStream.of(x.toArray()).skip(axis + 1L).reduce(1, Math::multiplyExact);
    long length = x.dim(axis);
    long block = node.intAttribute("block_size", 0);
    return block == 0
        ? i -> i / inner % length
        : i ->
            (i / inner / length * scale.dim(axis) + i / inner % length / block) * inner + i % inner;
  }

  /** For a DynamicQuantizeLinear, whose grid is the plan's own and must hold every value. */
  static Steps onOwnGrid(Tensor x, Tensor scale, Tensor zeroPoint) {
    double step = scale.getDouble(0);
    double zero = zeroPoint.getDouble(0);
    return new Steps(i -> (step == 0 ? 0 : x.getDouble(i) / step) + zero, _ -> 0.5, _ -> zero);
  }

  /** For a fused operator, given its results with a slightly smaller and a larger scale. */
  static Steps between(Tensor one, Tensor other) {
    double mean = mean(one);
    return new Steps(
        i -> (one.getDouble(i) + other.getDouble(i)) / 2,
        i -> Math.abs(one.getDouble(i) - other.getDouble(i)) / 2,
        _ -> mean);
  }

  /** For an operator of which only the reference's result is known. */
  static Steps beside(Tensor q) {
    double mean = mean(q);
    return new Steps(q::getDouble, _ -> 1, _ -> mean);
  }

  private static double mean(Tensor tensor) {
    return LongStream.range(0, tensor.shape().size())
        .mapToDouble(tensor::getDouble)
        .average()
        .orElse(0);
  }

  private double beyondReach(Tensor got, long i) {
    return Math.max(
        Math.abs(got.getDouble(i) - middle.applyAsDouble(i)) - reach.applyAsDouble(i), 0);
  }

  /** Holds the errors to the usual limit as a whole, and each to a step beyond the usual bound. */
  Optional<String> fault(Tensor got, Precision precision) {
    Shape shape = got.shape();
    // What a NaN rounds to is undefined.
    LongPredicate defined = i -> !Double.isNaN(middle.applyAsDouble(i));
    Tensor want =
        Fill.reals(
            DataType.FLOAT64,
            shape,
            i -> defined.test(i) ? middle.applyAsDouble(i) - zero.applyAsDouble(i) : 0);
    Tensor nearest =
        Fill.reals(
            DataType.FLOAT64,
            shape,
            i -> defined.test(i) ? want.getDouble(i) + beyondReach(got, i) : 0);
    Discrepancy error = Discrepancy.of(want, nearest);
    Summary values = Summary.of(want);
    double peak = Math.max(-values.min(), values.max());
    double worst = error.nonFinite().count() > 0 ? Double.POSITIVE_INFINITY : error.maxError();
    double limit = Tolerance.usualLimit(precision);
    double l2 = Math.sqrt(error.noise() / Math.max(error.signal(), (double) shape.size()));
    if (l2 > limit) {
      return Optional.of(
          String.format(
              Locale.ROOT,
              "the integers show a relative L2 error of at least %.2e, above the limit of %.2e",
              l2,
              limit));
    }
    return worst > 1 + Tolerance.ELEMENT_FACTOR * limit * peak
        ? Optional.of("an integer is off by %s steps".formatted(Math.round(worst)))
        : Optional.empty();
  }
}
