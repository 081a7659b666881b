package io.lathe.internal.precision;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collections;
import java.util.DoubleSummaryStatistics;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * The sizes of a constant's elements, from one pass over it. A row is one position of axis 0.
 *
 * @param peak the largest absolute value, or NaN if there is one
 * @param rows the sums of each row's absolute values, where they are not zero
 * @param columns the same for the columns of a matrix
 */
record WeightStatistics(
    double peak, double rms, DoubleSummaryStatistics rows, DoubleSummaryStatistics columns) {

  private static final int CHUNK = 4096;

  /** A model is lowered many times, for each plan and each shape, over the same weights. */
  private static final Map<Tensor, WeightStatistics> KNOWN =
      Collections.synchronizedMap(new WeakHashMap<>());

  static WeightStatistics of(Tensor weight) {
    WeightStatistics known = KNOWN.get(weight);
    if (known == null) {
      known = measure(weight);
      KNOWN.put(weight, known);
    }
    return known;
  }

  private static WeightStatistics measure(Tensor weight) {
    long size = weight.shape().size();
    int rank = weight.shape().rank();
    long width = rank < 2 || size == 0 ? size : size / weight.shape().dim(0);
    float[] columns = new float[rank == 2 ? Math.toIntExact(width) : 0];
    float[] chunk = new float[(int) Math.min(CHUNK, width)];
    DoubleSummaryStatistics rows = new DoubleSummaryStatistics();
    int peakBits = 0;
    double squares = 0;
    for (long first = 0; first < size; first += width) {
      double row = 0;
      for (long done = 0; done < width; done += CHUNK) {
        int count = (int) Math.min(CHUNK, width - done);
        read(weight, first + done, chunk, count);
        for (int i = 0; i < count; i++) {
          float each = Math.abs(chunk[i]);
          peakBits = Math.max(peakBits, Float.floatToRawIntBits(each));
          row += each;
          squares += (double) each * each;
        }
        for (int i = 0, at = (int) done; rank == 2 && i < count; i++) {
          columns[at + i] += Math.abs(chunk[i]);
        }
      }
      if (row != 0) {
        rows.accept(row);
      }
    }
    double[] sums = new double[columns.length];
    Arrays.setAll(sums, i -> columns[i]);
    return new WeightStatistics(
        Float.intBitsToFloat(peakBits),
        Math.sqrt(squares / (double) Math.max(size, 1)),
        rows,
        Arrays.stream(sums).filter(sum -> sum != 0).summaryStatistics());
  }

  private static void read(Tensor weight, long first, float[] into, int count) {
    if (weight.dataType() == DataType.FLOAT32) {
      MemorySegment.copy(weight.data(), JAVA_FLOAT_UNALIGNED, first * Float.BYTES, into, 0, count);
    } else {
      for (int i = 0; i < count; i++) {
        into[i] = (float) weight.getDouble(first + i);
      }
    }
  }
}
