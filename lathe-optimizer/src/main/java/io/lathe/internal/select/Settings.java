package io.lathe.internal.select;

import io.lathe.error.BadInputException;
import io.lathe.internal.verify.Tolerance;
import io.lathe.plan.Device;
import java.time.Duration;
import java.util.Optional;

/**
 * What the user has chosen for one run of the optimizer.
 *
 * @param device the only device to use, or empty for CUDA if it works and else the CPU
 */
public record Settings(Optional<Device> device, Duration budget, Tolerance tolerance) {
  public static final Duration DEFAULT_BUDGET = Duration.ofSeconds(15);

  public Settings {
    if (budget.isNegative()) {
      throw new BadInputException("the tuning budget cannot be negative");
    }
  }
}
