package io.lathe.internal.cuda.kernel;

import java.util.List;
import java.util.function.Supplier;

/**
 * One way to carry out an operation.
 *
 * @param id the family's name, a space, and the configuration; bundles store it
 * @param launches makes the launches, which for a library may be slow or fail
 */
public record Variant(String id, Supplier<List<Launch>> launches) {}
