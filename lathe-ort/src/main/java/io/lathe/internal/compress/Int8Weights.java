package io.lathe.internal.compress;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToDoubleFunction;

/**
 * A layer's weights as symmetric signed bytes.
 *
 * @param scales one for each channel, or a scalar where the model's opset allows no more
 */
record Int8Weights(Tensor values, Tensor scales) {
  private static final int LARGEST = 127;

  /**
   * Without VNNI, x86 adds two products of an unsigned and a signed byte in 16 bits, and saturates.
   * 255 × 128 fits, so the sum is exact if no two weights of a channel add up to more than this.
   */
  static final int LARGEST_PAIR = 128;

  /**
   * How weights are rounded and stored.
   *
   * @param pairSafe whether to keep to {@link #LARGEST_PAIR}
   * @param axis the axis of the result that has the channels
   */
  record Form(boolean pairSafe, boolean perChannel, int axis) {}

  /** Rounds a layer's weights, on scales no finer than {@code finest} gives for each channel. */
  static Int8Weights of(QuantizableLayer layer, Form form, IntToDoubleFunction finest) {
    float[][] rows = layer.rows();
    int channels = rows.length;
    int depth = layer.depth();
    float[] scales = new float[channels];
    float coarsest = 0;
    for (int channel = 0; channel < channels; channel++) {
      double scale = Math.max(scale(rows[channel], form.pairSafe()), finest.applyAsDouble(channel));
      scales[channel] = Math.max((float) scale, QuantizationGrid.FINEST);
      coarsest = Math.max(coarsest, scales[channel]);
    }
    byte[] bytes = new byte[channels * depth];
    for (int channel = 0; channel < channels; channel++) {
      double scale = form.perChannel() ? scales[channel] : coarsest;
      for (int k = 0; k < depth; k++) {
        bytes[form.axis() == 0 ? channel * depth + k : k * channels + channel] =
            (byte) Math.rint(rows[channel][k] / scale);
      }
    }
    Shape shape = layer.weights().shape();
    Tensor values =
        Tensor.zeros(
            DataType.INT8,
            form.axis() == layer.axis() ? shape : Shape.of(shape.dim(1), shape.dim(0)));
    MemorySegment.copy(bytes, 0, values.data(), JAVA_BYTE, 0, bytes.length);
    return new Int8Weights(
        values,
        form.perChannel()
            ? Tensor.of(Shape.of(channels), scales)
            : Tensor.of(Shape.of(), coarsest));
  }

  float scale(int channel) {
    return (float) scales.getDouble(scales.shape().rank() == 0 ? 0 : channel);
  }

  /** Returns the finest scale on which a channel's weights fit. */
  static double scale(float[] row, boolean pairSafe) {
    double scale = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
      double first = 0;
      double second = 0;
      for (float weight : row) {
        double size = sign * weight;
        if (size > second) {
          second = Math.min(size, first);
          first = Math.max(size, first);
        }
      }
      scale = Math.max(scale, first / LARGEST);
      // Rounding both adds at most 1, and a whole number below 129 is at most 128.
      scale = pairSafe ? Math.max(scale, (first + second) / (LARGEST_PAIR - 0.25)) : scale;
    }
    return scale;
  }
}
