package io.lathe.internal.report;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Says why candidates are out, naming together those whose reasons are worded alike. */
public final class Reasons {
  private Reasons() {}

  public static List<String> of(List<Report.Row> rows, UnaryOperator<String> wording) {
    Map<String, String> names = new LinkedHashMap<>();
    for (Report.Row row : rows) {
      String reason = row.reason();
      if (reason != null) {
        names.merge(wording.apply(reason), row.name(), (a, b) -> a + ", " + b);
      }
    }
    return names.entrySet().stream().map(e -> e.getValue() + ": " + e.getKey()).toList();
  }
}
