package io.lathe.internal.pack;

import java.util.Optional;

/** Whether a model can be packed: a {@link Packed} model, or the reason why not. */
public sealed interface Packing {
  record Packed(PackedModel model) implements Packing {}

  /**
   * Why a model cannot be packed.
   *
   * @param onlyOutputs whether it could be if the output rows of padded tokens were zero
   */
  record Declined(String reason, boolean onlyOutputs) implements Packing {}

  default Optional<PackedModel> packed() {
    return this instanceof Packed(PackedModel model) ? Optional.of(model) : Optional.empty();
  }
}
