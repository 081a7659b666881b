package io.lathe.spark;

import java.util.List;

/** What came of one row. */
sealed interface RowOutcome {
  /** It has a value for each output column. */
  record Scored(List<Object> values) implements RowOutcome {}

  record Refused(String reason) implements RowOutcome {}
}
