package io.lathe.internal.mobile;

import io.lathe.error.BadInputException;
import io.lathe.internal.text.Numbers;
import java.util.Arrays;

/** Which of a layer's weights magnitude pruning sets to zero. */
public sealed interface Sparsity {
  /** Zeroes weights in place. Those that one sum adds up in turn lie {@code stride} apart. */
  void apply(float[] weights, int stride);

  /** The length of a layer's input channels must be a multiple of this. */
  int group();

  /** The smallest weights of each layer, wherever they are. */
  record Unstructured(double share) implements Sparsity {
    public Unstructured {
      if (!(share > 0 && share < 1)) {
        throw new BadInputException(
            "the share to prune must be above 0 and below 1, as in 0.3, not " + share);
      }
    }

    @Override
    public void apply(float[] weights, int stride) {
      int count = (int) Math.round(share * weights.length);
      if (count == 0) {
        return;
      }
      float[] sizes = new float[weights.length];
      for (int i = 0; i < sizes.length; i++) {
        sizes[i] = Math.abs(weights[i]);
      }
      Arrays.sort(sizes);
      float limit = sizes[count - 1];
      int ties = 0;
      while (ties < count && sizes[count - 1 - ties] == limit) {
        ties++;
      }
      for (int i = 0; i < weights.length; i++) {
        float size = Math.abs(weights[i]);
        if (size < limit || (size == limit && ties-- > 0)) {
          weights[i] = 0;
        }
      }
    }

    @Override
    public int group() {
      return 1;
    }

    @Override
    public String toString() {
      return Numbers.exact(share);
    }
  }

  /** The smaller two of every four neighbouring input channels. */
  record TwoOfFour() implements Sparsity {
    @Override
    public void apply(float[] weights, int stride) {
      for (int block = 0; block < weights.length; block += 4 * stride) {
        for (int first = block; first < block + stride; first++) {
          int smallest = smallest(weights, first, stride, -1);
          weights[smallest(weights, first, stride, smallest)] = 0;
          weights[smallest] = 0;
        }
      }
    }

    private static int smallest(float[] weights, int first, int stride, int taken) {
      int best = -1;
      for (int i = first; i < first + 4 * stride; i += stride) {
        if (i != taken && (best < 0 || Math.abs(weights[i]) < Math.abs(weights[best]))) {
          best = i;
        }
      }
      return best;
    }

    @Override
    public int group() {
      return 4;
    }

    @Override
    public String toString() {
      return "2:4";
    }
  }
}
