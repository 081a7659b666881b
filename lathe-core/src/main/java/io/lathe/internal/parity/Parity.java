package io.lathe.internal.parity;

import io.lathe.internal.onnx.Container;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The rule by which a plan's outputs agree with the reference's. */
public final class Parity {
  private Parity() {}

  /**
   * How far one output is from the reference.
   *
   * @param relativeL2 the norm of the difference over that of the reference; 0 for non-floats. It
   *     and the largest error are {@link Double#MAX_VALUE} where a NaN or an infinity differs
   * @param outliers how many elements are outside their bound, or differ where they must not
   * @param failure why the output fails, or null if it passes
   */
  public record Output(
      String name, double relativeL2, double maxAbsError, long outliers, @Nullable String failure) {
    /**
     * Returns the relative L2 error, unless it is a 0 that would read as agreement: that of
     * integers which differ, or of a NaN in an older report.
     */
    public Optional<Double> shownL2() {
      return shown(relativeL2);
    }

    /** Returns the largest error, likewise. */
    public Optional<Double> shownError() {
      return shown(maxAbsError);
    }

    private Optional<Double> shown(double error) {
      return failure != null && error == 0 ? Optional.empty() : Optional.of(error);
    }
  }

  /** The comparison of one call's outputs; it passes if there is no failure. */
  public record Result(List<Output> outputs, Optional<String> failure) {
    public boolean passed() {
      return failure.isEmpty();
    }

    /** Returns the largest relative L2 error of any output. */
    public double relativeL2() {
      return outputs.stream().mapToDouble(Output::relativeL2).max().orElse(0);
    }
  }

  /** Compares by the default rule for a plan of this precision. */
  public static Result compare(
      Map<String, Tensor> reference, Map<String, Tensor> actual, Precision precision) {
    return compare(reference, actual, precision, Tolerance.DEFAULT);
  }

  public static Result compare(
      Map<String, Tensor> reference,
      Map<String, Tensor> actual,
      Precision precision,
      Tolerance tolerance) {
    if (!List.copyOf(actual.keySet()).equals(List.copyOf(reference.keySet()))) {
      return new Result(
          List.of(), Optional.of("outputs are " + actual.keySet() + ", not " + reference.keySet()));
    }
    List<Output> outputs = new ArrayList<>();
    for (Map.Entry<String, Tensor> entry : reference.entrySet()) {
      String name = entry.getKey();
      Tensor got = Objects.requireNonNull(actual.get(name));
      if (!got.type().equals(entry.getValue().type())) {
        return new Result(
            outputs,
            Optional.of("output '%s' is %s, not %s".formatted(name, got, entry.getValue())));
      }
      outputs.add(compare(name, entry.getValue(), got, precision, tolerance));
    }
    return new Result(
        outputs,
        outputs.stream()
            .filter(output -> output.failure() != null)
            .map(output -> "output '" + output.name() + "' " + output.failure())
            .findFirst());
  }

  /** Compares two tensors of one type and shape. */
  public static Output compare(
      String name, Tensor reference, Tensor actual, Precision precision, Tolerance tolerance) {
    if (identical(reference, actual)) {
      return new Output(name, 0, 0, 0, null);
    }
    if (name.endsWith(Container.KEYS) && !reference.dataType().isFloat()) {
      return new Output(name, 0, 0, 1, "differs, and the keys of a map must match exactly");
    }
    DataType type = reference.dataType();
    return switch (type) {
      case STRING -> strings(name, reference, actual, tolerance.mismatchShare());
      case COMPLEX64, COMPLEX128 ->
          new Output(name, 0, 0, 1, "differs, and its type must match exactly");
      default ->
          type.isFloat()
              ? floats(name, reference, actual, precisionOf(type, precision), tolerance)
              : integers(name, reference, actual, tolerance.mismatchShare());
    };
  }

  /** Whatever computes it, a 16-bit output has been rounded to 16 bits. */
  public static Precision precisionOf(DataType output, Precision plan) {
    boolean half = output == DataType.FLOAT16 || output == DataType.BFLOAT16;
    return half && !plan.isLossy() ? Precision.FP16 : plan;
  }

  /** Whether two tensors have the same type, shape and bits. */
  public static boolean identical(Tensor a, Tensor b) {
    return a.type().equals(b.type())
        && (a.dataType() == DataType.STRING
            ? a.strings().equals(b.strings())
            : a.data().mismatch(b.data()) < 0);
  }

  public static boolean identical(Map<String, Tensor> a, Map<String, Tensor> b) {
    return a.keySet().equals(b.keySet())
        && a.entrySet().stream()
            .allMatch(e -> identical(e.getValue(), Objects.requireNonNull(b.get(e.getKey()))));
  }

  private static Output floats(
      String name, Tensor reference, Tensor actual, Precision precision, Tolerance tolerance) {
    Summary summary = Summary.of(reference);
    Optional<QuantizedTolerance.Move> move = tolerance.move(name, precision);
    Tolerance.Allclose bound =
        move.map(wider -> wider.elementBound(summary.rms()))
            .orElseGet(() -> tolerance.elementBound(precision, summary.rms()));
    Discrepancy found =
        Discrepancy.bounded(reference, actual, bound.rtol(), bound.atol(), summary.unit());
    long outliers = found.faults().count();
    if (found.nonFinite().count() > 0) {
      String failure = "has " + element(reference, actual, found.nonFinite().first());
      return new Output(name, Double.MAX_VALUE, Double.MAX_VALUE, outliers, failure);
    }
    // JSON has no infinity, which is the error against a reference of zeros.
    double l2 = found.relativeL2() < Double.MAX_VALUE ? found.relativeL2() : Double.MAX_VALUE;
    OptionalDouble limit =
        move.map(wider -> OptionalDouble.of(wider.l2Limit()))
            .orElseGet(() -> tolerance.l2Limit(precision));
    String failure = null;
    if (limit.isPresent() && l2 > limit.getAsDouble()) {
      failure =
          found.signal() == 0
              ? "is not all zeros, as the reference is"
              : String.format(
                  Locale.ROOT,
                  "has a relative L2 error of %.2e, above the limit of %.2e",
                  l2,
                  limit.getAsDouble());
    } else if (outliers > 0) {
      failure =
          "has %s of %s elements out of bounds, the first being %s"
              .formatted(
                  outliers,
                  reference.shape().size(),
                  element(reference, actual, found.outliers().first()));
    }
    return new Output(name, l2, Math.min(found.maxError(), Double.MAX_VALUE), outliers, failure);
  }

  private static String element(Tensor reference, Tensor actual, long index) {
    return String.format(
        Locale.ROOT,
        "%.6g at index %d, where the reference has %.6g",
        actual.getDouble(index),
        index,
        reference.getDouble(index));
  }

  private static Output strings(String name, Tensor reference, Tensor actual, double share) {
    List<String> want = reference.strings();
    List<String> got = actual.strings();
    int[] differing =
        IntStream.range(0, want.size()).filter(i -> !want.get(i).equals(got.get(i))).toArray();
    int first = differing[0];
    String failure =
        (double) differing.length / want.size() <= share
            ? null
            : "differs in %s of %s elements, the first being '%s' at index %s, where the reference has '%s'"
                .formatted(differing.length, want.size(), got.get(first), first, want.get(first));
    return new Output(name, 0, 0, differing.length, failure);
  }

  private static Output integers(String name, Tensor reference, Tensor actual, double share) {
    long size = reference.shape().size();
    long differing = 0;
    long first = -1;
    double maxError = 0;
    for (long i = 0; i < size; i++) {
      if (reference.getLong(i) != actual.getLong(i)) {
        first = differing++ == 0 ? i : first;
        maxError = Math.max(maxError, Math.abs(reference.getDouble(i) - actual.getDouble(i)));
      }
    }
    String failure =
        (double) differing / (double) size <= share
            ? null
            : "differs in %s of %s elements, the first being %s at index %s, where the reference has %s"
                .formatted(differing, size, actual.getLong(first), first, reference.getLong(first));
    return new Output(name, 0, maxError, differing, failure);
  }
}
