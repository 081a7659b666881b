package io.lathe.bundle;

import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.TextSettings;
import java.nio.file.Path;
import java.util.OptionalInt;

/**
 * How many tokens of a text a sentence encoder reads, by its {@code sentence_bert_config.json}.
 * Methods return nothing if that is not known, and throw {@link BadInputException} if it is
 * damaged.
 */
public final class TokenLimit {
  private TokenLimit() {}

  /** Returns the limit that the optimizer found beside the model, and saved in its bundle. */
  public static OptionalInt ofBundle(Path folder) {
    return BundleSnapshot.read(folder, snapshot -> TextSettings.in(snapshot.plan()));
  }

  /**
   * Returns the limit in the folder of a model or a tokenizer. In the Hugging Face cache, an export
   * without one has that of the repository from which it was made.
   */
  public static OptionalInt beside(Path file) {
    return TextSettings.beside(file);
  }
}
