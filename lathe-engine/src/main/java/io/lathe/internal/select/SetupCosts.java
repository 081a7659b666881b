package io.lathe.internal.select;

import io.lathe.internal.measure.Memory;
import java.util.Map;
import java.util.Objects;

/**
 * What a plan costs besides its steady calls.
 *
 * @param firstCalls by the case's name
 */
record SetupCosts(double setupSeconds, Map<String, FirstCall> firstCalls, Memory memory) {
  /** A case's first call, and the memory that it added. */
  record FirstCall(double millis, Memory memory) {}

  FirstCall firstCall(String caseName) {
    return Objects.requireNonNull(firstCalls.get(caseName));
  }
}
