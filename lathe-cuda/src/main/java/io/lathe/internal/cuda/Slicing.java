package io.lathe.internal.cuda;

import io.lathe.tensor.Shape;
import java.util.Map;

/**
 * The decision to run calls from the host that have these shapes as {@code count} slices.
 *
 * @param choices the id of the variant for each of a slice's tasks, by the task's key
 */
record Slicing(Map<String, Shape> shapes, int count, Map<String, String> choices) {}
