package io.lathe.internal.cuda.tune;

import io.lathe.internal.kernel.tune.Trial;
import java.util.List;

/**
 * How one task was decided.
 *
 * @param count how many steps of the plan it stands for
 * @param share its part of the profile, which set how many trials it got
 */
public record TuningRecord(
    String key, String task, int count, double share, Trial best, List<Trial> trials) {}
