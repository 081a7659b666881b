package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The default strategy. Each trial goes to the choice, of any family, that is expected to gain most
 * on the task's leader. A family that is far behind thus gets few, and the search ends when no
 * choice promises enough.
 */
final class Guided implements Strategy {
  static final double MIN_GAIN = 0.0003;

  /** Engines that take seconds to compile are worth that only on large tasks. */
  private static final double LARGE_MICROS = 100;

  private static final double WITHIN_REACH = 1.15;
  private static final int SLOW_BUILDS = 2;

  private final String machine;
  private final boolean stopsEarly;
  private final Experience experience;
  private final FamilyStatistics families = new FamilyStatistics();
  private final Map<TaskProgress, List<TrialProposer>> proposers = new ConcurrentHashMap<>();

  Guided(String machine, boolean stopsEarly) {
    this.machine = machine;
    this.stopsEarly = stopsEarly;
    this.experience = new Experience(machine);
  }

  @Override
  public boolean adapts() {
    return true;
  }

  @Override
  public void learn(Entry.Tried tried) {
    experience.add(tried);
    if (tried.machine().equals(machine)) {
      families.learn(tried);
    }
  }

  @Override
  public List<Choice> propose(TaskProgress task, int most) {
    List<TrialProposer> own = proposers.computeIfAbsent(task, this::proposers);
    own.forEach(TrialProposer::update);
    List<Choice> proposed = new ArrayList<>();
    while (proposed.size() < most) {
      TrialProposer finder = null;
      TrialProposer.Offer best = null;
      for (TrialProposer proposer : own) {
        TrialProposer.Offer offer =
            proposer.offer().filter(o -> !families.isLost(o.choice())).orElse(null);
        if (offer != null && (best == null || offer.gain() > best.gain())) {
          finder = proposer;
          best = offer;
        }
      }
      if (finder == null || best == null || (stopsEarly && best.gain() < MIN_GAIN)) {
        break;
      }
      finder.accept(best.choice());
      proposed.add(best.choice());
    }
    if (proposed.isEmpty()) {
      proposers.remove(task);
    }
    return proposed;
  }

  private List<TrialProposer> proposers(TaskProgress task) {
    return task.families().stream()
        .<TrialProposer>map(family -> new FamilyEstimate(task, family, experience))
        .toList();
  }

  @Override
  public boolean foresees(TaskProgress task, Choice head) {
    return !experience.contests(task, head).isEmpty();
  }

  @Override
  public List<Choice> slowBuilds(TaskProgress task) {
    double reach = WITHIN_REACH * task.lead();
    return task.families().stream()
        .filter(
            family ->
                task.lead() >= LARGE_MICROS
                    && family.stream()
                            .mapToDouble(task::time)
                            .filter(Double::isFinite)
                            .min()
                            .orElse(0)
                        <= reach)
        .flatMap(
            family -> family.stream().filter(FamilyStatistics::isSlowToBuild).limit(SLOW_BUILDS))
        .filter(task::isOpen)
        .toList();
  }
}
