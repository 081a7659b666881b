package io.lathe.internal.report;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Rows of text under headings, for the terminal or the page. */
public final class Table {
  /** Control characters, and those that reverse the direction of the text after them. */
  private static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\u202a-\\u202e\\u2066-\\u2069]");

  private final List<Cell> headings;
  private final List<List<Cell>> rows = new ArrayList<>();

  /** A piece of text, and whether it stands in a column of numbers. */
  record Cell(String text, boolean numeric) {}

  /** Starts a table. A heading that begins with {@code >} is that of a column of numbers. */
  public Table(String... headings) {
    this.headings =
        List.of(headings).stream()
            .map(text -> new Cell(text.replaceFirst("^>", ""), text.startsWith(">")))
            .toList();
  }

  public void add(String... cells) {
    rows.add(
        IntStream.range(0, cells.length)
            .mapToObj(i -> new Cell(printable(cells[i]), headings.get(i).numeric()))
            .toList());
  }

  /** Spells out what a terminal would obey, so that a name from a file stays text. */
  public static String printable(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(
            match -> Matcher.quoteReplacement("\\u%04x".formatted((int) match.group().charAt(0))));
  }

  List<Cell> headings() {
    return headings;
  }

  List<List<Cell>> rows() {
    return rows;
  }

  /** Returns the table in aligned columns, each line ended. */
  public String toText() {
    List<List<Cell>> lines = new ArrayList<>(rows);
    lines.addFirst(headings);
    int[] widths = new int[headings.size()];
    for (List<Cell> line : lines) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], line.get(i).text().length());
      }
    }
    StringBuilder text = new StringBuilder();
    for (List<Cell> line : lines) {
      StringBuilder out = new StringBuilder();
      for (int i = 0; i < widths.length; i++) {
        Cell cell = line.get(i);
        String gap = " ".repeat(widths[i] - cell.text().length());
        out.append(cell.numeric() ? gap + cell.text() : cell.text() + gap).append("  ");
      }
      text.append(out.toString().stripTrailing()).append('\n');
    }
    return text.toString();
  }
}
