package io.lathe.spark;

import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/**
 * What the user has chosen.
 *
 * @param inputs columns by the model's input
 * @param outputs columns by the model's output, in order; none means all
 */
record Options(
    Map<String, String> inputs, Map<String, String> outputs, int batchRows, BadRows badRows)
    implements Serializable {
  static final Options DEFAULT = new Options(Map.of(), Map.of(), 64, new BadRows.Fail());

  Options withInput(String input, String column) {
    return new Options(plus(inputs, input, column), outputs, batchRows, badRows);
  }

  Options withOutput(String output, String column) {
    return new Options(inputs, plus(outputs, output, column), batchRows, badRows);
  }

  Options withBatchRows(int rows) {
    return new Options(inputs, outputs, rows, badRows);
  }

  Options withBadRows(BadRows policy) {
    return new Options(inputs, outputs, batchRows, policy);
  }

  private static Map<String, String> plus(Map<String, String> map, String port, String column) {
    Map<String, String> more = new LinkedHashMap<>(map);
    more.put(Objects.requireNonNull(port), Objects.requireNonNull(column));
    return more;
  }
}
