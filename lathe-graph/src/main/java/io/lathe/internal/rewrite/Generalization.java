package io.lathe.internal.rewrite;

import java.util.Optional;

/**
 * A model with its sizes left open, or why there is none.
 *
 * @param refusal present just when the model is not
 */
public record Generalization(Optional<OpenModel> model, Optional<String> refusal) {
  static Generalization of(OpenModel model) {
    return new Generalization(Optional.of(model), Optional.empty());
  }

  static Generalization refused(String reason) {
    return new Generalization(Optional.empty(), Optional.of(reason));
  }
}
