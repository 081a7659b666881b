package io.lathe.internal.kernel.cpu;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Seeded inputs for a piece, and the result that every way to run it must give. */
record Sample(Map<String, Tensor> inputs, Tensor expected, String reference) {
  /** Inputs reach the bends of the usual activations. */
  private static final double AMPLITUDE = 4;

  /** Takes inputs of both signs, unless the piece has results for positive ones only. */
  static Sample of(Piece piece, Function<Map<String, Tensor>, Tensor> run, String reference) {
    Map<String, Tensor> signed = noise(piece, -AMPLITUDE);
    Tensor expected = run.apply(signed);
    if (LongStream.range(0, expected.shape().size())
        .noneMatch(i -> Double.isNaN(expected.getDouble(i)))) {
      return new Sample(signed, expected, reference);
    }
    Map<String, Tensor> positive = noise(piece, 1 / AMPLITUDE);
    return new Sample(positive, run.apply(positive), reference);
  }

  private static Map<String, Tensor> noise(Piece piece, double least) {
    Graph graph = piece.model().graph();
    SplittableRandom random = new SplittableRandom(1);
    long limit = indexLimit(graph);
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    graph
        .inputs()
        .forEach(
            name -> inputs.put(name, noise(graph.type(name).orElseThrow(), least, limit, random)));
    return inputs;
  }

  /** Returns a bound on integers below which any of them is a valid index. */
  private static long indexLimit(Graph graph) {
    long limit = 100;
    for (Node node : graph.nodes()) {
      if (node.op().startsWith("Gather")) {
        Shape table = graph.type(node.input(0)).flatMap(TensorType::shape).orElseThrow();
        limit = Math.min(limit, table.dim((int) node.intAttribute("axis", 0)));
      } else if (!node.domain().isEmpty() && !node.domain().equals(Transformers.DOMAIN)) {
        limit = 1;
      }
    }
    return limit;
  }

  static Tensor noise(TensorType type, double least, long limit, SplittableRandom random) {
    DataType element = type.dataType();
    Shape shape = type.shape().orElseThrow();
    return element.isFloat()
        ? Fill.reals(element, shape, _ -> random.nextDouble(least, AMPLITUDE))
        : Fill.integers(
            element,
            shape,
            _ -> element == DataType.BOOL ? random.nextInt(2) : random.nextLong(limit));
  }

  /** Returns how a result differs from the expected one, if by more than rounding. */
  Optional<String> fault(Tensor actual) {
    // These are the limits of the parity check, so a task that misses them would fail the plan. In
    // FP16, ONNX Runtime rounds after each operator of a chain, and a kernel only at the end.
    boolean halves =
        Stream.concat(inputs.values().stream(), Stream.of(expected))
            .anyMatch(t -> t.dataType() == DataType.FLOAT16);
    double limit =
        expected.dataType().isFloat()
            ? Tolerance.usualLimit(halves ? Precision.FP16 : Precision.FP32)
            : 0;
    double rms =
        Math.sqrt(Discrepancy.of(expected, actual).signal() / (double) expected.shape().size());
    double rtol = Tolerance.ELEMENT_FACTOR * limit;
    double typical = Math.min(rms, Math.max(median(), 1));
    Discrepancy found = Discrepancy.bounded(expected, actual, rtol, rtol * typical, 1);
    if (found.faults().count() > 0) {
      long i = found.faults().first();
      return Optional.of(
          "element %s of its output is %s, where %s gives %s"
              .formatted(
                  position(expected.shape(), i),
                  (float) actual.getDouble(i),
                  reference,
                  (float) expected.getDouble(i)));
    }
    return found.relativeL2() <= limit
        ? Optional.empty()
        : Optional.of(
            String.format(
                Locale.ROOT,
                "its output differs from that of %s by a relative L2 error of %.1e, above %.0e",
                reference,
                found.relativeL2(),
                limit));
  }

  /**
   * Returns the power of two above the median size of the expected values that are not zero. Noise
   * can drive a few of them so high that their RMS would excuse any error in the rest. The caller
   * takes at least 1, the inputs' own scale, as saturated activations are only so exact.
   */
  private double median() {
    long[] byExponent = new long[Double.MAX_EXPONENT - Double.MIN_EXPONENT + 2];
    for (long i = 0, size = expected.shape().size(); i < size; i++) {
      double want = expected.getDouble(i);
      if (want != 0 && Double.isFinite(want)) {
        byExponent[Math.getExponent(want) - Double.MIN_EXPONENT + 1]++;
      }
    }
    double count = (double) LongStream.of(byExponent).sum();
    double half = Math.floor(count / 2) / Math.max(count, 1);
    int bin = Quantiles.index(byExponent.length, i -> (double) byExponent[i], count, half);
    return Math.scalb(1.0, bin + Double.MIN_EXPONENT);
  }

  static String position(Shape shape, long index) {
    long[] position = new long[shape.rank()];
    long rest = index;
    for (int axis = position.length - 1; axis >= 0; axis--) {
      position[axis] = rest % shape.dim(axis);
      rest /= shape.dim(axis);
    }
    return Arrays.toString(position);
  }
}
