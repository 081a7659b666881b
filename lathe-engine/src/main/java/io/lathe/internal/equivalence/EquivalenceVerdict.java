package io.lathe.internal.equivalence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a rewritten model that was not refused compares with its original.
 *
 * @param inputs on how many inputs they agree; 0 if they were not compared
 * @param relativeL2 the largest relative L2 error of any output, if they were compared
 * @param unlike what was unlike these in each further input on which they agree
 * @param reason why they were not, if they were not
 */
public record EquivalenceVerdict(
    int inputs,
    @Nullable Double relativeL2,
    List<String> unlike,
    @Nullable String reason,
    List<String> warnings) {
  public static EquivalenceVerdict unchecked(String reason) {
    return new EquivalenceVerdict(0, null, List.of(), reason, List.of());
  }
}
