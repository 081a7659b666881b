package io.lathe.internal.workload;

import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * One way in which a later call may be unlike the sample.
 *
 * @param attempts from the boldest to the safest, of which the first that the model accepts counts
 */
public record Variation(Kind kind, List<Supplier<Map<String, Tensor>>> attempts) {
  /** In the order in which they are tried. */
  public enum Kind {
    ODD_SIZES("odd sizes"),
    SIZE_ONE("a size of 1"),
    RAGGED("padding on either side"),
    PLACES("other indices, masks or positions"),
    SIGNS("other signs"),
    LARGER("larger values"),
    HUGE("values above FP16's range"),
    TINY("values below FP16's range");

    private final String phrase;

    Kind(String phrase) {
      this.phrase = phrase;
    }

    public boolean changesShapes() {
      return this == ODD_SIZES || this == SIZE_ONE || this == RAGGED;
    }

    /** Whether the data has other signs or magnitudes than the sample's. */
    public boolean changesData() {
      return compareTo(SIGNS) >= 0;
    }

    public boolean leavesHalfRange() {
      return this == HUGE || this == TINY;
    }

    /** Returns what follows "an input with". */
    public String phrase() {
      return phrase;
    }
  }
}
