package io.lathe.spark;

import java.io.Serializable;
import org.apache.spark.util.LongAccumulator;

/** What becomes of a row that cannot be scored. */
sealed interface BadRows extends Serializable {
  record Fail() implements BadRows {}

  record Keep(String errorColumn) implements BadRows {}

  record Drop(LongAccumulator count) implements BadRows {}
}
