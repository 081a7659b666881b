package io.lathe.internal.kernel.lower;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.internal.util.Sha256;

/** Short names for long texts. */
public final class Digest {
  private static final int HEX_DIGITS = 32;

  private Digest() {}

  public static String of(String text) {
    return Sha256.of(text.getBytes(UTF_8)).substring(0, HEX_DIGITS);
  }
}
