package io.lathe.internal.pack;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * Where the real tokens of one call are: the three further inputs of a {@link PackedModel}, all of
 * them int32.
 *
 * @param rows {@code [tokens]}: each real token's position in the flattened mask, in rising order
 * @param offsets {@code [batch + 1]}: the number of real tokens before each sequence, and of all
 * @param places {@code [batch, length]}: each position's index in {@code rows}, or -1 for padding
 */
public record TokenIndex(Tensor rows, Tensor offsets, Tensor places) {
  /**
   * Indexes a mask that is on the host. Returns nothing if packing cannot express it, and the call
   * must then run on the model as it was.
   */
  public static Optional<TokenIndex> of(Tensor mask, TokenMask rule) {
    Shape shape = mask.shape();
    if (shape.rank() != 2 || shape.size() == 0 || shape.size() > Integer.MAX_VALUE) {
      return Optional.empty();
    }
    int batch = (int) shape.dim(0);
    int length = (int) shape.dim(1);
    int[] rows = new int[batch * length];
    int[] offsets = new int[batch + 1];
    int[] places = new int[batch * length];
    int real = rule.mark(true);
    int tokens = 0;
    for (int sequence = 0; sequence < batch; sequence++) {
      int start = sequence * length;
      for (int i = start; i < start + length; i++) {
        double mark = mask.getDouble(i);
        if (mark == real) {
          rows[tokens] = i;
          places[i] = tokens++;
        } else if (mark == 1 - real) {
          places[i] = -1;
        } else {
          return Optional.empty();
        }
      }
      for (long position : rule.realPositions()) {
        if (position < -length
            || position >= length
            || places[start + Math.floorMod(position, length)] < 0) {
          return Optional.empty();
        }
      }
      if (tokens == offsets[sequence]) {
        return Optional.empty();
      }
      offsets[sequence + 1] = tokens;
    }
    return Optional.of(
        new TokenIndex(
            tensor(rows, Shape.of(tokens)),
            tensor(offsets, Shape.of(batch + 1L)),
            tensor(places, shape)));
  }

  public long tokens() {
    return rows.shape().size();
  }

  private static Tensor tensor(int[] values, Shape shape) {
    Tensor tensor = Tensor.zeros(DataType.INT32, shape);
    tensor.data().copyFrom(MemorySegment.ofArray(values).asSlice(0, tensor.data().byteSize()));
    return tensor;
  }
}
