package io.lathe.internal.report;

import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Timings;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The short check of a stored plan that was opened again.
 *
 * @param failure why the plan can no longer be trusted, or null if it passed
 * @param seconds how long opening and checking took
 * @param openSeconds how long opening took; null if it failed
 * @param latencyMs the probe's distribution; null if the plan failed before it
 * @param slowdown the probe's weighted median call over that of the stored samples; likewise
 */
public record Revalidation(
    @Nullable String failure,
    double seconds,
    @Nullable Double openSeconds,
    List<Report.Check> parity,
    Timings.@Nullable Latency latencyMs,
    @Nullable Double slowdown,
    @Nullable Memory memory,
    List<Limits.Breach> limitsBroken) {}
