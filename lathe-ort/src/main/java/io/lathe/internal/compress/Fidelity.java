package io.lathe.internal.compress;

import io.lathe.internal.parity.Discrepancy;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import java.util.Locale;
import java.util.Map;

/**
 * How close a model's outputs are to the original's, over some calls.
 *
 * @param error the largest relative L2 error of any float output of any call
 * @param rmsError the root mean square of those errors
 * @param cosine the smallest cosine of any float output of any call
 * @param agreement the share of rows of the first float output whose largest element is the same
 * @param mismatch the largest share of elements that differ in any other output of any call
 */
public record Fidelity(
    double error, double rmsError, double cosine, double agreement, double mismatch) {
  /** JSON has no infinity, and this still has a finite square. */
  static final double UNBOUNDED = 1e100;

  public String summary(int calls) {
    return String.format(
        Locale.ROOT,
        "relative L2 at most %.3g and cosine at least %.5f, on %d calls",
        error,
        cosine,
        calls);
  }

  /** Returns where in a row its first largest element is, or -1 if the row has a NaN. */
  public static long argMax(Tensor tensor, long start, long width) {
    long best = 0;
    for (long i = 0; i < width; i++) {
      double score = tensor.getDouble(start + i);
      if (Double.isNaN(score)) {
        return -1;
      }
      best = score > tensor.getDouble(start + best) ? i : best;
    }
    return best;
  }

  /** Adds up the comparisons of calls. */
  static final class Tally {
    private double error;
    private double squares;
    private int compared;
    private double cosine = 1;
    private long rows;
    private long agreeing;
    private double mismatch;

    void add(Map<String, Tensor> reference, Map<String, Tensor> actual) {
      mismatch = reference.keySet().equals(actual.keySet()) ? mismatch : 1;
      boolean first = true;
      for (Map.Entry<String, Tensor> output : reference.entrySet()) {
        Tensor want = output.getValue();
        Tensor got = actual.get(output.getKey());
        if (got == null || !got.type().equals(want.type())) {
          mismatch = 1;
        } else if (want.dataType().isFloat()) {
          addFloats(want, got);
          if (first) {
            addRows(want, got);
          }
          first = false;
        } else {
          addOthers(want, got);
        }
      }
    }

    private void addFloats(Tensor want, Tensor got) {
      Discrepancy found = Discrepancy.of(want, got);
      double relative = found.relativeL2() < UNBOUNDED ? found.relativeL2() : UNBOUNDED;
      error = Math.max(error, relative);
      squares += relative * relative;
      compared++;
      cosine = Math.min(cosine, Double.isNaN(found.cosine()) ? -1 : found.cosine());
    }

    private void addRows(Tensor want, Tensor got) {
      long width = want.shape().rank() == 0 ? 1 : want.shape().dim(-1);
      for (long start = 0; start < want.shape().size(); start += width) {
        rows++;
        agreeing += argMax(want, start, width) == argMax(got, start, width) ? 1 : 0;
      }
    }

    private void addOthers(Tensor want, Tensor got) {
      long differing = Parity.compare("", want, got, Precision.FP32, Tolerance.DEFAULT).outliers();
      mismatch = Math.max(mismatch, (double) differing / (double) Math.max(want.shape().size(), 1));
    }

    Fidelity total() {
      return new Fidelity(
          error,
          Math.sqrt(squares / Math.max(compared, 1)),
          cosine,
          rows == 0 ? 1 : (double) agreeing / (double) rows,
          mismatch);
    }
  }
}
