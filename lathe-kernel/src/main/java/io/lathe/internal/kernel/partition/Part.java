package io.lathe.internal.kernel.partition;

import io.lathe.internal.graph.OnnxModel;
import java.util.SequencedMap;

/**
 * Nodes that run together, as a model of their own.
 *
 * @param reasons for a part on the CPU, why each of its nodes is there, by the node's name
 */
public record Part(Kind kind, OnnxModel model, SequencedMap<String, String> reasons) {
  /** Where a part runs. */
  public enum Kind {
    GPU,
    CPU,
    /** Depends on shapes that only the call shows, and is divided once they are known. */
    DEFERRED
  }
}
