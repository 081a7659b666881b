package io.lathe.internal.select;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.workshop.Definitions;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * What the user has chosen for one run of the optimizer.
 *
 * @param device the only device to use, or empty for CUDA if it works and else the CPU
 * @param goal the objective and the limits. What it leaves unsaid, a workload file may say
 * @param providerOptions by provider and key, in a fixed order
 * @param calibration the user's samples for lossy plans
 * @param lossyOnlyShown whether those are checked and timed, but cannot win
 * @param quick whether races are cut short, for a rough decision
 */
public record Settings(
    Optional<Device> device,
    Duration budget,
    Tolerance tolerance,
    Goal goal,
    Kernels kernels,
    Map<String, Map<String, String>> providerOptions,
    Samples calibration,
    boolean lossyOnlyShown,
    boolean quick) {
  public static final Duration DEFAULT_BUDGET = Duration.ofSeconds(15);

  public Settings {
    if (budget.isNegative()) {
      throw new BadInputException("the tuning budget cannot be negative");
    }
  }

  public Settings(Optional<Device> device, Duration budget, Tolerance tolerance, Goal goal) {
    this(device, budget, tolerance, goal, Kernels.NONE, Map.of(), Samples.NONE, false, false);
  }

  /**
   * Returns these settings with the templates as they are now, which is how providers find them.
   */
  public Settings reread() {
    return new Settings(
        device,
        budget,
        tolerance,
        goal,
        Kernels.read(kernels.tuning()),
        providerOptions,
        calibration,
        lossyOnlyShown,
        quick);
  }

  /** Returns the settings in force for a workload, which hold all the policy that there is. */
  public Settings on(Mix workload) {
    return new Settings(
        device,
        budget,
        tolerance,
        goal.orElse(workload.goal()),
        kernels,
        providerOptions,
        calibration,
        lossyOnlyShown,
        quick);
  }

  public Settings withDevice(Optional<Device> only) {
    return new Settings(
        only,
        budget,
        tolerance,
        goal,
        kernels,
        providerOptions,
        calibration,
        lossyOnlyShown,
        quick);
  }

  /** Whether a provider competes for a model. */
  public boolean admits(Provider provider, Model model) {
    return tolerance.allows(provider.precision())
        && provider.appliesTo(model, kernels.tuning())
        && Definitions.canRun(provider, model);
  }
}
