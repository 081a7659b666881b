package io.lathe.internal.util;

import java.util.stream.IntStream;

/** How far apart two words are, for suggesting what a user may have meant. */
public final class EditDistance {
  private EditDistance() {}

  /** Counts the characters to add, remove or replace: the Levenshtein distance. */
  public static int withReplacements(String from, String to) {
    return count(from, to, 1);
  }

  /** Counts the characters to add and remove; unlike replacements, that favours shared parts. */
  public static int withoutReplacements(String from, String to) {
    return count(from, to, 2);
  }

  private static int count(String from, String to, int replacement) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int replaced = diagonal + (from.charAt(i) == to.charAt(j - 1) ? 0 : replacement);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
