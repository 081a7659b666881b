package io.lathe.internal.report;

import org.jspecify.annotations.Nullable;

/**
 * What a plan may not exceed if it is to be selected. Null means no limit.
 *
 * @param setupSeconds bounds a candidate's {@code build_seconds}
 * @param firstCallMs bounds the first call of each case
 * @param memoryBytes bounds the memory where the plan computes: a GPU plan's peak on the device,
 *     and a CPU plan's incremental memory on the host
 * @param p99Ms bounds the P99 of the weighted mixture
 */
public record Limits(
    @Nullable Double setupSeconds,
    @Nullable Double firstCallMs,
    @Nullable Long memoryBytes,
    @Nullable Double p99Ms) {

  public static final Limits NONE = new Limits(null, null, null, null);

  /**
   * A limit that a plan broke.
   *
   * @param limit its key among the limits, which ends in the unit of both numbers: {@code
   *     setup_seconds}, {@code first_call_ms}, {@code memory_bytes} or {@code p99_ms}; or {@code
   *     lossy_error}, for a lossy plan that is only shown
   * @param measured null if it could not be measured, which counts as broken
   * @param message the same in words, as in "its P99, 12 ms, is over the limit of 5 ms"
   */
  public record Breach(String limit, double allowed, @Nullable Double measured, String message) {}
}
