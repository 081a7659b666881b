package io.lathe.internal.compress;

import io.lathe.internal.parity.Discrepancy;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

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
        agreeing += largest(want, start, width) == largest(got, start, width) ? 1 : 0;
      }
    }

    /** Returns where a row's largest element is, or -1 if the row has a NaN. */
    private static long largest(Tensor tensor, long start, long width) {
      long best = start;
      for (long i = start; i < start + width; i++) {
        if (Double.isNaN(tensor.getDouble(i))) {
          return -1;
        }
        best = tensor.getDouble(i) > tensor.getDouble(best) ? i : best;
      }
      return best;
    }

    private void addOthers(Tensor want, Tensor got) {
      long size = want.shape().size();
      LongPredicate differs =
          want.dataType() == DataType.STRING
              ? i -> !want.strings().get((int) i).equals(got.strings().get((int) i))
              : i -> want.getLong(i) != got.getLong(i);
      long differing = LongStream.range(0, size).filter(differs).count();
      mismatch = Math.max(mismatch, (double) differing / (double) Math.max(size, 1));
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
