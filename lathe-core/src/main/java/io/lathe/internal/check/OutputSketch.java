package io.lathe.internal.check;

import io.lathe.internal.seed.Fill;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Base64;
import java.util.Objects;
import java.util.function.LongUnaryOperator;

/**
 * An output of any size in at most 2 KiB, to which every element contributes.
 *
 * <p>Floats become a count sketch: each is added to one of 256 sums, which a hash of its index
 * picks, with a sign that the hash picks too. That keeps the L2 distance between two outputs to
 * within about a tenth, wherever in them it lies. Of integers and strings there are a sample and a
 * checksum. A small output is kept whole.
 *
 * @param type the output's, with its shape
 * @param values 64-bit numbers in Base64
 * @param rest how many floats are not finite, which count as 0; or else the checksum
 */
record OutputSketch(String type, boolean floats, boolean whole, String values, long rest) {
  private static final int SIZE = 256;

  OutputSketch {
    Objects.requireNonNull(type, "'type' is missing");
    var _ = Base64.getDecoder().decode(Objects.requireNonNull(values, "'values' is missing"));
  }

  static OutputSketch of(Tensor output) {
    long size = output.shape().size();
    boolean floats = output.dataType().isFloat();
    ByteBuffer values = ByteBuffer.allocate((int) Math.min(size, SIZE) * Long.BYTES);
    long rest = floats ? sum(output, values) : sample(output, values.asLongBuffer());
    String text = Base64.getEncoder().encodeToString(values.array());
    return new OutputSketch(output.toString(), floats, size <= SIZE, text, rest);
  }

  private static long sum(Tensor output, ByteBuffer into) {
    long size = output.shape().size();
    double[] sums = new double[into.capacity() / Double.BYTES];
    // This gives the sums the size of the elements.
    double scale = Math.sqrt((double) sums.length / (double) size);
    long notFinite = 0;
    for (long i = 0; i < size; i++) {
      double value = output.getDouble(i);
      if (!Double.isFinite(value)) {
        notFinite++;
      } else if (size <= SIZE) {
        sums[(int) i] = value;
      } else {
        long hash = mix(i);
        sums[(int) (hash & (SIZE - 1))] += (hash < 0 ? -scale : scale) * value;
      }
    }
    into.asDoubleBuffer().put(sums);
    return notFinite;
  }

  private static long sample(Tensor output, LongBuffer into) {
    long size = output.shape().size();
    LongUnaryOperator element =
        switch (output.dataType()) {
          case STRING -> i -> output.strings().get((int) i).hashCode();
          case COMPLEX64, COMPLEX128 -> _ -> 0;
          default -> output::getLong;
        };
    for (int i = 0; i < into.capacity(); i++) {
      into.put(element.applyAsLong(size <= SIZE ? i : Math.floorMod(mix(i), size)));
    }
    long checksum = 0;
    for (long i = 0; i < size; i++) {
      checksum = mix(checksum ^ element.applyAsLong(i));
    }
    return checksum;
  }

  /** The output function of SplitMix64. Stored sketches depend on it. */
  private static long mix(long value) {
    long z = (value + 1) * 0x9e3779b97f4a7c15L;
    z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }

  Tensor tensor() {
    ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(values));
    Shape shape = Shape.of(bytes.capacity() / Long.BYTES);
    return floats
        ? Fill.reals(DataType.FLOAT64, shape, _ -> bytes.getDouble())
        : Fill.integers(DataType.INT64, shape, _ -> bytes.getLong());
  }
}
