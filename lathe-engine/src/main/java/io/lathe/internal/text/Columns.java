package io.lathe.internal.text;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Text as a terminal lays it out, where a letter takes no column, one or two. */
public final class Columns {
  /** What a line of a report may take. */
  static final int WIDTH = 100;

  private static final Pattern LETTER = Pattern.compile("\\X");
  private static final Pattern WIDE =
      Pattern.compile(
          "[\\p{IsHan}\\p{IsHangul}\\u3000-\\u30ff\\uff01-\\uff60\\p{IsEmoji_Presentation}]|.\\ufe0f");

  private Columns() {}

  public static int width(String text) {
    return letters(text).stream()
        .mapToInt(letter -> WIDE.matcher(letter).lookingAt() ? 2 : 1)
        .sum();
  }

  /** Breaks text at spaces, and within a word only if that is longer than a line. */
  static List<String> wrap(String text, int width) {
    if (width(text) <= width) {
      return List.of(text);
    }
    List<String> lines = new ArrayList<>();
    StringBuilder line = new StringBuilder();
    int used = 0;
    for (String word : text.split(" ", -1)) {
      int size = width(word);
      String spaced = used == 0 ? word : " " + word;
      if (used > 0 && used + 1 + size > width && (size <= width || used + 2 >= width)) {
        lines.add(line.toString());
        line.setLength(0);
        used = 0;
        spaced = word;
      }
      for (String letter : letters(spaced)) {
        if (used + width(letter) > width) {
          lines.add(line.toString());
          line.setLength(0);
          used = 0;
        }
        line.append(letter);
        used += width(letter);
      }
    }
    lines.add(line.toString());
    return lines;
  }

  private static List<String> letters(String text) {
    return LETTER.matcher(text).results().map(match -> match.group()).toList();
  }
}
