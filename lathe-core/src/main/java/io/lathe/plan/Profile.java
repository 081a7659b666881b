package io.lathe.plan;

import java.util.List;

/**
 * Where one call spends its time.
 *
 * @param method what was run and how it was timed, in a sentence
 */
public record Profile(String method, List<Entry> entries) {
  public Profile {
    entries = List.copyOf(entries);
  }

  /** The time of one node, under its name in the model. */
  public record Entry(String node, String op, double millis) {}

  public double totalMillis() {
    return entries.stream().mapToDouble(Entry::millis).sum();
  }
}
