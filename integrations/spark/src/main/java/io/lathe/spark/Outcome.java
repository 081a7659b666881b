package io.lathe.spark;

import java.util.List;

/** What came of one row. */
sealed interface Outcome {
  /** It has a value for each output column. */
  record Scored(List<Object> values) implements Outcome {}

  record Refused(String reason) implements Outcome {}
}
