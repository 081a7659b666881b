package io.lathe.internal.kernel.tune;

import java.util.List;
import java.util.SequencedMap;

/**
 * A task as the search sees it.
 *
 * @param key the same for tasks of any model that one measurement serves
 * @param pattern the kind of operation, such as {@code convolution} or {@code convolution+pool}
 * @param description its operators and shapes, for people
 * @param count how many steps of the plan it stands for
 * @param facts its shapes and attributes, under names that all tasks of the pattern have
 * @param share its part of the profiled time
 * @param choices family by family, each in its own order of promise. The first one that works is
 *     what an untuned plan uses.
 */
public record Problem(
    String key,
    String pattern,
    String description,
    int count,
    SequencedMap<String, Double> facts,
    double share,
    List<Choice> choices) {

  /** Whether a plan can do without it, as it merges steps that are tasks themselves. */
  public boolean isOptional() {
    return pattern.contains("+");
  }

  public Problem with(List<Choice> others) {
    return new Problem(key, pattern, description, count, facts, share, others);
  }

  @Override
  public String toString() {
    return description;
  }
}
