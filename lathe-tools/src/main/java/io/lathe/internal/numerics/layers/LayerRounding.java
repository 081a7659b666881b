package io.lathe.internal.numerics.layers;

import io.lathe.internal.graph.Node;
import io.lathe.internal.numerics.format.BlockFormat;
import io.lathe.internal.numerics.format.FloatFormat;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.LongAdder;

/** What a simulated mode does to one float32 tensor. */
sealed interface LayerRounding {
  /** Rounds in place, and returns how many values overflowed. */
  long round(float[] values, Shape shape);

  /** Returns the storage that a value would take. */
  double bits();

  default Tensor apply(Tensor tensor, LongAdder overflows) {
    if (!changes(tensor)) {
      return tensor;
    }
    float[] values = tensor.toFloats();
    overflows.add(round(values, tensor.shape()));
    return Tensor.of(tensor.shape(), values);
  }

  /** Rounds a tensor that nothing else holds, which saves allocating another. */
  default void applyInPlace(Tensor tensor, LongAdder overflows) {
    if (changes(tensor)) {
      float[] values = tensor.toFloats();
      overflows.add(round(values, tensor.shape()));
      tensor.data().copyFrom(MemorySegment.ofArray(values));
    }
  }

  private boolean changes(Tensor tensor) {
    return !(this instanceof None)
        && tensor.dataType() == DataType.FLOAT32
        && tensor.shape().size() > 0;
  }

  record None() implements LayerRounding {
    @Override
    public long round(float[] values, Shape shape) {
      return 0;
    }

    @Override
    public double bits() {
      return Float.SIZE;
    }
  }

  /**
   * A 16-bit format.
   *
   * @param saturating whether what overflows stays finite, as converters arrange for weights
   */
  record Cast(FloatFormat format, boolean saturating) implements LayerRounding {
    @Override
    public long round(float[] values, Shape shape) {
      Masks.fit(values, -format.largest());
      long clamped = 0;
      for (int i = 0; saturating && i < values.length; i++) {
        float value = values[i];
        if (Math.abs(value) > format.largest() && Float.isFinite(value)) {
          clamped += Float.isFinite(format.round(value)) ? 0 : 1;
          values[i] = Math.copySign(format.largest(), value);
        }
      }
      return clamped + format.round(values);
    }

    @Override
    public double bits() {
      return Short.SIZE;
    }
  }

  /** An 8-bit format under one scale for the tensor. */
  record Scaled(FloatFormat format) implements LayerRounding {
    @Override
    public long round(float[] values, Shape shape) {
      format.roundScaled(values);
      return 0;
    }

    @Override
    public double bits() {
      return Byte.SIZE;
    }
  }

  /** Blocks along the axis over which a product sums one of its operands. */
  record Blocks(BlockFormat format, Node product, int operand) implements LayerRounding {
    @Override
    public long round(float[] values, Shape shape) {
      format.round(values, Products.reduction(product, operand, shape));
      return 0;
    }

    @Override
    public double bits() {
      return format.bitsPerValue();
    }
  }
}
