package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.policy.Objective;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the user asks of a plan beyond parity. Null means that they did not say. */
public record Goal(
    @Nullable Objective objective,
    @Nullable Double minSpeedup,
    @Nullable Duration maxSetup,
    @Nullable Duration maxFirstCall,
    @Nullable Long maxMemoryBytes,
    @Nullable Duration maxP99,
    boolean ignoresPadding) {

  public static final Goal NONE = new Goal(null, null, null, null, null, null);
  public static final Goal IGNORING_PADDING = new Goal(null, null, null, null, null, null, true);
  private static final double DEFAULT_MIN_SPEEDUP = 1.02;

  public Goal {
    if (minSpeedup != null && !(minSpeedup >= 1 && Double.isFinite(minSpeedup))) {
      throw new BadInputException(
          "the minimum speed-up is a ratio from 1 up, such as 1.05, not " + minSpeedup);
    }
    requirePositive("set-up time", maxSetup == null || maxSetup.isPositive());
    requirePositive("the first call", maxFirstCall == null || maxFirstCall.isPositive());
    requirePositive("memory", maxMemoryBytes == null || maxMemoryBytes > 0);
    requirePositive("P99", maxP99 == null || maxP99.isPositive());
  }

  public Goal(
      @Nullable Objective objective,
      @Nullable Double minSpeedup,
      @Nullable Duration maxSetup,
      @Nullable Duration maxFirstCall,
      @Nullable Long maxMemoryBytes,
      @Nullable Duration maxP99) {
    this(objective, minSpeedup, maxSetup, maxFirstCall, maxMemoryBytes, maxP99, false);
  }

  private static void requirePositive(String what, boolean holds) {
    if (!holds) {
      throw new BadInputException("the limit on " + what + " must be above 0");
    }
  }

  public Objective objectiveInForce() {
    return Objects.requireNonNullElse(objective, Objective.MEAN);
  }

  public double minSpeedupInForce() {
    return Objects.requireNonNullElse(minSpeedup, DEFAULT_MIN_SPEEDUP);
  }

  /** Returns this goal, with what it leaves unsaid taken from another. */
  public Goal orElse(Goal other) {
    return new Goal(
        objective != null ? objective : other.objective,
        minSpeedup != null ? minSpeedup : other.minSpeedup,
        maxSetup != null ? maxSetup : other.maxSetup,
        maxFirstCall != null ? maxFirstCall : other.maxFirstCall,
        maxMemoryBytes != null ? maxMemoryBytes : other.maxMemoryBytes,
        maxP99 != null ? maxP99 : other.maxP99,
        ignoresPadding || other.ignoresPadding);
  }
}
