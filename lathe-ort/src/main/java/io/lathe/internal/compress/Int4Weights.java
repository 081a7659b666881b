package io.lathe.internal.compress;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;

/**
 * A product's weights as ONNX Runtime's MatMulNBits takes them: each channel in blocks with a scale
 * of their own, two weights to a byte, the first in the low half, and 8 standing for zero.
 */
record Int4Weights(Tensor values, Tensor scales) {
  static final int BLOCK = 32;
  private static final int ZERO = 8;

  /** The steps at which a block's largest weight is tried. Beyond 8 it is clipped. */
  private static final double[] PEAKS = {7, 7.5, 8, 8.5, 9};

  static Int4Weights of(QuantizableLayer layer) {
    float[][] rows = layer.rows();
    int blocks = Math.ceilDiv(layer.depth(), BLOCK);
    Tensor values = Tensor.zeros(DataType.UINT8, Shape.of(rows.length, blocks, BLOCK / 2));
    float[] scales = new float[rows.length * blocks];
    for (int i = 0; i < scales.length; i++) {
      int start = i % blocks * BLOCK;
      float[] block = Arrays.copyOfRange(rows[i / blocks], start, start + BLOCK);
      scales[i] = bestScale(block);
      for (int k = 0; k < BLOCK; k += 2) {
        int pair = (step(block[k], scales[i]) + ZERO) | (step(block[k + 1], scales[i]) + ZERO) << 4;
        values.data().set(JAVA_BYTE, ((long) i * BLOCK + k) / 2, (byte) pair);
      }
    }
    return new Int4Weights(values, Tensor.of(Shape.of(scales.length), scales));
  }

  private static int step(float weight, float scale) {
    return Math.clamp(Math.round(weight / scale), -ZERO, ZERO - 1);
  }

  /** The scale's sign turns the largest weight to the negative side, which has one step more. */
  private static float bestScale(float[] block) {
    float peak = 0;
    for (float weight : block) {
      peak = Math.abs(weight) > Math.abs(peak) ? weight : peak;
    }
    float best = 0;
    double least = Double.POSITIVE_INFINITY;
    for (double steps : PEAKS) {
      float scale = (float) (-peak / steps);
      double error = 0;
      for (float weight : block) {
        double difference = weight - step(weight, scale) * (double) scale;
        error += difference * difference;
      }
      if (error < least) {
        least = error;
        best = scale;
      }
    }
    return best;
  }
}
