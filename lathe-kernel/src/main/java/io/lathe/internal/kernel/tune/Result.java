package io.lathe.internal.kernel.tune;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How one task was decided.
 *
 * @param task its description
 * @param count how many steps of the plan it stands for
 * @param share its part of the profile, which set how many trials it got
 * @param best the fastest trial. If no choice works, it is the failure of the first.
 * @param trials one for each choice that has been tried, the fastest first
 * @param newTrials how many of them this run made
 * @param recordedTrials how many came from the records
 * @param space how many choices there are
 * @param untuned the trial of the first choice that works, if that has been tried
 * @param families how many of the choices each family has
 */
public record Result(
    String key,
    String task,
    int count,
    double share,
    Trial best,
    List<Trial> trials,
    int newTrials,
    int recordedTrials,
    int space,
    @Nullable Trial untuned,
    Map<String, Integer> families) {

  /** Returns this result for a plan whose merges change its steps, and what it is compared with. */
  public Result inPlan(int steps, @Nullable Trial untuned) {
    return new Result(
        key, task, steps, share, best, trials, newTrials, recordedTrials, space, untuned, families);
  }

  /** Returns the size of a search, as a part of a configuration. */
  public static Map<String, String> effort(List<Result> tuning) {
    Map<String, String> effort = new LinkedHashMap<>();
    effort.put("tasks", Integer.toString(tuning.size()));
    effort.put("trials", Long.toString(tuning.stream().mapToLong(Result::newTrials).sum()));
    effort.put(
        "trials from records",
        Long.toString(tuning.stream().mapToLong(Result::recordedTrials).sum()));
    return effort;
  }
}
