package io.lathe.internal.kernel.tune;

import java.util.LinkedHashMap;
import java.util.SequencedMap;

/**
 * One point of a task's search space, as a strategy sees it.
 *
 * @param id the variant's, unique within the task
 * @param family the template or library that it comes from
 * @param revision changes when the family's code does, which makes its old times stale
 * @param knobs their values; a library's engine has none
 * @param derived what follows from the knobs and the task: the header's values, and the launch's
 *     {@code @grid}, {@code @threads} and {@code @shared}
 * @param estimate the family's guess at the time, in a unit of its own; NaN if it makes none
 */
public record Choice(
    String id,
    String family,
    String revision,
    SequencedMap<String, Double> knobs,
    SequencedMap<String, Double> derived,
    double estimate) {

  /** Starts the family, and so the id, of a template that does not ship with Lathe. */
  public static final String USER = "user:";

  public static Choice plain(String id, String family, String revision) {
    return new Choice(
        id, family, revision, new LinkedHashMap<>(), new LinkedHashMap<>(), Double.NaN);
  }
}
