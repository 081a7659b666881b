package io.lathe.internal.kernel.device;

import java.util.Map;
import java.util.stream.Stream;

/**
 * Makes one schedule ready to run under different choices, which give variants' ids by their tasks'
 * keys, and times two such plans against each other.
 */
public interface WholePlans<P> extends AutoCloseable {
  /** The times of two plans that ran one after the other. */
  record Round(double present, double challenger) {}

  P open(Map<String, String> choices);

  /** Whether a plan is known to run just what other choices would. */
  default boolean isSame(P plan, Map<String, String> choices) {
    return false;
  }

  /** Returns so many rounds. It need not run those that are not asked for. */
  Stream<Round> race(P present, P challenger, int rounds);

  void release(P plan);

  @Override
  default void close() {}
}
