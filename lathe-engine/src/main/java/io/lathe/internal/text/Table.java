package io.lathe.internal.text;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rows of text under headings, for the terminal, the page or a paper. */
public final class Table {
  /** Control characters, broken ones, and those that reverse the text after them. */
  private static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\p{Cs}\\u2028-\\u202e\\u2066-\\u2069]");

  private static final Pattern LINE_BREAK = Pattern.compile("\\s*\n\\s*");
  private static final String GAP = "  ";

  /** A column of text is not squeezed below this, at which it stops being readable. */
  private static final int NARROWEST = 8;

  private final List<Cell> headings;
  private final List<List<Cell>> rows = new ArrayList<>();

  /** A piece of text, and whether it stands in a column of numbers. */
  public record Cell(String text, boolean numeric) {
    /** Whether this is text that had better wrap than widen its column. */
    public boolean lengthy() {
      return !numeric && text.length() > 24;
    }
  }

  /** Starts a table. A heading that begins with {@code >} is that of a column of numbers. */
  public Table(String... headings) {
    this.headings =
        List.of(headings).stream()
            .map(text -> new Cell(text.replaceFirst("^>", ""), text.startsWith(">")))
            .toList();
  }

  /** Returns a table of names and their values. */
  public static Table of(String heading, Map<String, String> facts) {
    Table table = new Table(heading, "value");
    facts.forEach((name, value) -> table.add(name, String.valueOf(value)));
    return table;
  }

  public void add(String... cells) {
    rows.add(
        IntStream.range(0, cells.length)
            .mapToObj(i -> new Cell(oneLine(cells[i]), headings.get(i).numeric()))
            .toList());
  }

  /** Spells out what a terminal would obey, so that a name from a file stays text. */
  public static String printable(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(
            match -> Matcher.quoteReplacement("\\u%04x".formatted((int) match.group().charAt(0))));
  }

  /** Returns printable text, with the lines of a message run together. */
  public static String oneLine(String text) {
    return printable(text.contains("\n") ? LINE_BREAK.matcher(text.strip()).replaceAll(" ") : text);
  }

  /** Returns text as lines that fit the terminal, each ended, and all but the first indented. */
  public static String paragraph(String text) {
    return String.join("\n" + GAP, Columns.wrap(oneLine(text), Columns.WIDTH - GAP.length()))
        + "\n";
  }

  /** Returns each text that is not empty as a {@link #paragraph}. */
  public static String paragraphs(Stream<String> texts) {
    return texts
        .filter(text -> !text.isEmpty())
        .map(Table::paragraph)
        .collect(Collectors.joining());
  }

  /** Joins the blocks of ended lines that are not empty, with a blank line between them. */
  public static String blocks(String... blocks) {
    return Stream.of(blocks).filter(block -> !block.isEmpty()).collect(Collectors.joining("\n"));
  }

  /** Returns the headings, without those of columns that hold nothing. */
  public List<Cell> headings() {
    return filled().stream().map(headings::get).toList();
  }

  /** Returns the rows, without the columns that hold nothing. */
  public List<List<Cell>> rows() {
    List<Integer> filled = filled();
    return rows.stream().map(row -> filled.stream().map(row::get).toList()).toList();
  }

  public boolean isEmpty() {
    return rows.isEmpty();
  }

  /** Returns the table in aligned columns, each line ended. Long text wraps, and none is cut. */
  public String toText() {
    List<List<Cell>> lines = new ArrayList<>(rows());
    lines.addFirst(headings());
    int[] widths = widths(lines);
    return lines.stream().map(line -> text(line, widths)).collect(Collectors.joining());
  }

  /** Returns the same, or not even the headings if there are no rows. */
  public String toTextIfAny() {
    return isEmpty() ? "" : toText();
  }

  private List<Integer> filled() {
    return IntStream.range(0, headings.size())
        .filter(
            i ->
                rows.isEmpty()
                    || rows.stream()
                        .map(row -> row.get(i))
                        .anyMatch(
                            cell ->
                                !cell.text().isEmpty()
                                    && !(cell.numeric() && cell.text().equals(Numbers.NONE))))
        .boxed()
        .toList();
  }

  /** Narrows the widest column of text until the table fits. */
  private static int[] widths(List<List<Cell>> lines) {
    List<Cell> first = lines.getFirst();
    int[] widths = new int[first.size()];
    for (List<Cell> line : lines) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.clamp(Columns.width(line.get(i).text()), widths[i], Columns.WIDTH);
      }
    }
    int excess = IntStream.of(widths).sum() + GAP.length() * (widths.length - 1) - Columns.WIDTH;
    for (; excess > 0; excess--) {
      IntStream.range(0, widths.length)
          .boxed()
          .filter(i -> !first.get(i).numeric() && widths[i] > NARROWEST)
          .max(Comparator.<Integer>comparingInt(i -> widths[i]).thenComparing(i -> i))
          .ifPresent(i -> widths[i]--);
    }
    return widths;
  }

  private static String text(List<Cell> row, int[] widths) {
    List<List<String>> cells =
        IntStream.range(0, widths.length)
            .mapToObj(i -> Columns.wrap(row.get(i).text(), widths[i]))
            .toList();
    StringBuilder text = new StringBuilder();
    int height = cells.stream().mapToInt(List::size).max().orElse(0);
    for (int line = 0; line < height; line++) {
      StringBuilder out = new StringBuilder();
      for (int i = 0; i < widths.length; i++) {
        String part = line < cells.get(i).size() ? cells.get(i).get(line) : "";
        String gap = " ".repeat(Math.max(widths[i] - Columns.width(part), 0));
        out.append(row.get(i).numeric() ? gap + part : part + gap).append(GAP);
      }
      text.append(out.toString().stripTrailing()).append('\n');
    }
    return text.toString();
  }
}
