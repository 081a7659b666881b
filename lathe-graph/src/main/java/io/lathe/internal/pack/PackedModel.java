package io.lathe.internal.pack;

import io.lathe.internal.rewrite.OpenModel;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Optional;

/**
 * A model that works on the real tokens of a batch alone, laid end to end on one axis. It gives the
 * original's answer to every call that meets its guards and that {@link #index} accepts.
 *
 * <p>Attention is {@code PackedAttention(q [T,H,D], k [T,H,D], v [T,H,Dv], offsets)} of Lathe's
 * domain, with {@code scale} and {@code causal}. It attends within each sequence's span.
 *
 * @param model has the original's outputs, and its inputs followed by those of a {@link TokenIndex}
 * @param rows with {@code offsets} and {@code places}, the names of those three
 * @param tokens the symbol T, the number of real tokens
 */
public record PackedModel(
    OpenModel model, TokenMask mask, String rows, String offsets, String places, String tokens) {
  public static final String ATTENTION = "PackedAttention";

  /** Returns the three further inputs by name, or nothing if packing cannot express the mask. */
  public Optional<Map<String, Tensor>> index(Tensor hostMask) {
    return TokenIndex.of(hostMask, mask)
        .map(index -> Map.of(rows, index.rows(), offsets, index.offsets(), places, index.places()));
  }
}
