package io.lathe.env;

import java.util.List;
import java.util.regex.Pattern;

/**
 * Takes out of a text what tells whose machine it is.
 *
 * @param homes the user's home, by each of its spellings
 */
record Redaction(List<String> homes, String user) {
  private static final String NOT_IN_A_NAME = "(?![\\w-]|\\.\\w)";
  private static final Pattern ANY_HOME =
      Pattern.compile("(?<=[/\\\\](?:home|Users)[/\\\\])[^/\\\\\\s:;,]+");
  private static final Pattern GPU_ID =
      Pattern.compile("(?<=\\b(?:GPU|MIG)-)\\p{XDigit}[\\p{XDigit}-]{3,}");
  private static final Pattern CREDENTIALS = Pattern.compile("(?<=://)[^/\\s]+@");

  String of(String text) {
    String result = CREDENTIALS.matcher(text).replaceAll("...@");
    for (String home : homes) {
      String folder = home.replaceFirst("[/\\\\]+$", "");
      if (folder.length() > 1) {
        result = result.replaceAll("(?<![\\w/.-])" + Pattern.quote(folder) + NOT_IN_A_NAME, "~");
      }
    }
    result = ANY_HOME.matcher(result).replaceAll("USER");
    if (!user.isBlank()) {
      // Within a path only, and as a word: the user may be called "lib" or "cuda", too.
      result =
          result.replaceAll(
              "([/\\\\](?:[^/\\\\\\s]*[-_.])?)" + Pattern.quote(user) + "(?![\\p{Alnum}])",
              "$1USER");
    }
    return GPU_ID.matcher(result).replaceAll("...");
  }
}
