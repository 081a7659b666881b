package io.lathe.internal.tuning;

import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;

/**
 * What a lossy provider is given on top of the usual request.
 *
 * @param maxError the relative L2 error that each float output of a call may have
 * @param mismatchShare the share of any other output that may differ
 * @param calibration the user's samples for choosing scales; empty if there are none
 * @param heldOut calls for judging the result, which include those that the optimizer will check
 */
public record Allowance(
    double maxError,
    double mismatchShare,
    List<Map<String, Tensor>> calibration,
    List<Map<String, Tensor>> heldOut) {
  /** An error of a tenth means a cosine of at least 0.995. */
  public static final double DEFAULT_MAX_ERROR = 0.1;

  public static final Allowance NONE = new Allowance(DEFAULT_MAX_ERROR, 0, List.of(), List.of());
}
