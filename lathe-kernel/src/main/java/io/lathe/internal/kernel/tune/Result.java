package io.lathe.internal.kernel.tune;

import java.util.List;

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
    int space) {}
