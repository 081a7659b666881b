package io.lathe.internal.cuda.library;

import java.util.function.Function;
import java.util.function.Supplier;

/** Keeps code that is slow to compile, for the process and in bundles. */
public interface CodeCache {
  /** Returns the code that a recipe stands for; {@code compile} runs only if it is not known. */
  byte[] get(String recipe, Supplier<byte[]> compile);

  /** Loads that code. A cache may compile it anew if what it had kept does not load. */
  default <T> T load(String recipe, Supplier<byte[]> compile, Function<byte[], T> loader) {
    return loader.apply(get(recipe, compile));
  }
}
