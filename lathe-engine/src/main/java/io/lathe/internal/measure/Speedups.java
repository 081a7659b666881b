package io.lathe.internal.measure;

import org.jspecify.annotations.Nullable;

/**
 * How many times faster than the baseline a plan is, by each statistic.
 *
 * @param lifecycle the ratio of projected total times; null without expected calls, and for a case
 */
public record Speedups(Speedup mean, Speedup p50, Speedup p99, @Nullable Speedup lifecycle) {}
