package io.lathe.internal.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a back end measured, under its own names. Times are in microseconds.
 *
 * @param calls real calls from host to host, with no profiler on
 * @param resident the median call on tensors that are already on the GPU, likewise
 * @param weightBytes as the plan stores them
 * @param heldBytes all that the plan's allocator holds, if it tells
 */
public record Recording(
    Timeline timeline,
    List<Double> calls,
    @Nullable Double resident,
    @Nullable Long weightBytes,
    @Nullable Long heldBytes,
    List<String> notes) {}
