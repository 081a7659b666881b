package io.lathe.internal.cuda;

import io.lathe.internal.kernel.lower.Cut;
import io.lathe.tensor.Shape;
import java.util.Map;

/**
 * The decision to run calls from the host that have these shapes in slices.
 *
 * @param choices the id of the variant for each task of such a call, by the task's key
 */
record Slicing(Map<String, Shape> shapes, Cut cut, Map<String, String> choices) {}
