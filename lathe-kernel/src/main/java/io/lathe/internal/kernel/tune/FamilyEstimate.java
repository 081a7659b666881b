package io.lathe.internal.kernel.tune;

import java.util.List;
import java.util.Optional;

/**
 * Speaks for a family that has had too few trials on a task to be judged by them. Until then, it is
 * worth what it gained on the other families in similar tasks.
 */
final class FamilyEstimate implements TrialProposer {
  /** A template's first trial may be its estimate's worst mistake, so it is never the last. */
  private static final int FEWEST_OF_A_TEMPLATE = 2;

  /** After so many, a template's own cost model speaks for it. */
  private static final int ENOUGH_OF_A_TEMPLATE = 4;

  /** How much a family's distance from the others varies between similar tasks. */
  private static final double DEVIATION = 0.1;

  /** The guess that a family with no trial is level with the leader weighs this part of a task. */
  private static final double PRIOR_TASKS = 0.25;

  private final TaskProgress task;
  private final List<Choice> family;
  private final Experience experience;
  private final TrialProposer proposer;
  private final int fewest;
  private final int enough;
  private int taken;
  private double gain;

  FamilyEstimate(TaskProgress task, List<Choice> family, Experience experience) {
    this.task = task;
    this.family = family;
    this.experience = experience;
    boolean library = family.getFirst().knobs().isEmpty();
    proposer =
        library
            ? new EngineProposer(task, family, experience)
            : new KnobProposer(task, family, experience);
    fewest = library ? 1 : FEWEST_OF_A_TEMPLATE;
    enough = library ? 1 : ENOUGH_OF_A_TEMPLATE;
  }

  @Override
  public void update() {
    proposer.update();
    taken = (int) family.stream().filter(choice -> !task.isOpen(choice)).count();
    if (taken < enough) {
      double weights = PRIOR_TASKS;
      double gains = taken == 0 ? PRIOR_TASKS * Gaussian.expectedGain(0, 0, DEVIATION) : 0;
      for (Experience.Contest contest : experience.contests(task, family.getFirst())) {
        double weight = Math.exp(-contest.distance() * contest.distance());
        weights += weight;
        gains += weight * Gaussian.expectedGain(0, contest.behind(), DEVIATION);
      }
      gain = gains / weights;
    }
  }

  @Override
  public Optional<Offer> offer() {
    Optional<Offer> own = proposer.offer();
    if (own.isEmpty()) {
      return own;
    }
    boolean unseen = family.stream().allMatch(choice -> task.trial(choice).isEmpty());
    // Each trial leaves less for the next to find.
    double hope = Math.max(gain / (taken + 1), taken < fewest ? Guided.MIN_GAIN : 0);
    if (unseen || (taken < enough && hope > own.get().gain())) {
      return proposer.favourite().map(choice -> new Offer(choice, hope));
    }
    return own;
  }

  @Override
  public void accept(Choice choice) {
    taken++;
    proposer.accept(choice);
  }
}
