package io.lathe.internal.report.export;

import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Items under named columns, at full precision, as CSV or as records for JSON. */
public final class Sheet<T> {
  /** What makes a spreadsheet take a cell for a formula, even after blanks. */
  private static final Pattern FORMULA =
      Pattern.compile("[\\t\\r\\n]|(?U:\\s)*[=+\\-@\\uff1d\\uff0b\\uff0d\\uff20]");

  /** Some locales' spreadsheets split at semicolons or tabs. */
  private static final Pattern NEEDS_QUOTES = Pattern.compile("[\",;\\t\\r\\n]|^ | $");

  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}&&[^\\t\\r\\n]]");

  private final List<T> items;
  private final Map<String, Function<T, @Nullable Object>> columns = new LinkedHashMap<>();

  public Sheet(Stream<T> items) {
    this.items = items.toList();
  }

  public Sheet<T> column(String name, Function<T, @Nullable Object> value) {
    columns.put(name, value);
    return this;
  }

  /** Adds a column of a part of the item, which is empty where the item has no such part. */
  <P> Sheet<T> column(
      String name, Function<T, @Nullable P> part, Function<P, @Nullable Object> value) {
    return column(
        name,
        item -> {
          P found = part.apply(item);
          return found == null ? null : value.apply(found);
        });
  }

  public List<Map<String, @Nullable Object>> records() {
    List<Map<String, @Nullable Object>> records = new ArrayList<>();
    for (T item : items) {
      Map<String, @Nullable Object> record = new LinkedHashMap<>();
      columns.forEach((name, value) -> record.put(name, value.apply(item)));
      records.add(record);
    }
    return records;
  }

  /** Returns RFC 4180's CSV, with the byte order mark that Excel needs if it is not all ASCII. */
  public String csv() {
    StringBuilder text = new StringBuilder(String.join(",", columns.keySet())).append("\r\n");
    for (T item : items) {
      text.append(
          columns.values().stream()
              .map(value -> cell(value.apply(item)))
              .collect(Collectors.joining(",", "", "\r\n")));
    }
    return (text.chars().allMatch(c -> c < 0x80) ? "" : "\ufeff") + text;
  }

  private static String cell(@Nullable Object value) {
    return switch (value) {
      case null -> "";
      // Spreadsheets read the largest double, which stands for infinity, as text.
      case Double number when Math.abs(number) == Double.MAX_VALUE -> number > 0 ? "inf" : "-inf";
      case Number _, Boolean _ -> value.toString();
      default -> text(value.toString());
    };
  }

  private static String text(String value) {
    String text = FORMULA.matcher(value).lookingAt() ? "'" + value : value;
    // A NUL or an escape would upset whatever reads or prints the file.
    text =
        CONTROL
            .matcher(text)
            .replaceAll(match -> Matcher.quoteReplacement(Table.printable(match.group())));
    return NEEDS_QUOTES.matcher(text).find() ? '"' + text.replace("\"", "\"\"") + '"' : text;
  }
}
