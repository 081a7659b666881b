package io.lathe.internal.kernel.device;

import io.lathe.plan.Progress;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.SequencedMap;

/**
 * Puts tuned choices to the test in the plan itself. Alone, a step has its operands in the cache.
 * In the plan it meets cold weights, and neighbours with which it may overlap or share a layout.
 */
public final class WholePlanTrial<P> implements AutoCloseable {
  /** Each contest opens the plan once more, so more changes than this go in groups. */
  private static final int MAX_CONTESTS = 8;

  /** What a challenger must do to be adopted. */
  public enum Rule {
    /** It wins nearly all rounds, which noise alone seldom does. */
    CLEARLY_FASTER(12, 11),
    /** It wins or ties most rounds. */
    NO_SLOWER(9, 5);

    private final int rounds;
    private final int needed;

    Rule(int rounds, int needed) {
      this.rounds = rounds;
      this.needed = needed;
    }

    private boolean isMet(Iterator<WholePlans.Round> race) {
      int wins = 0;
      for (int run = 0; wins < needed && run - wins <= rounds - needed; run++) {
        WholePlans.Round round = race.next();
        boolean tied = this == NO_SLOWER && round.challenger() == round.present();
        wins += tied || round.challenger() < round.present() ? 1 : 0;
      }
      return wins >= needed;
    }
  }

  private final WholePlans<P> plans;
  private final Rule rule;
  private Map<String, String> choices;
  private P present;

  /** Opens the plan with the given variant for each task's key. The caller closes {@code plans}. */
  public WholePlanTrial(WholePlans<P> plans, Rule rule, Map<String, String> choices) {
    this.plans = plans;
    this.rule = rule;
    this.choices = choices;
    this.present = plans.open(choices);
  }

  /** Returns the choices that have won so far. */
  public Map<String, String> choices() {
    return choices;
  }

  /** Changes to other choices if they meet the rule, and says if they do. */
  public boolean adopts(Map<String, String> other) {
    if (plans.isSame(present, other)) {
      return false;
    }
    P challenger = plans.open(other);
    P loser = challenger;
    try {
      boolean wins = rule.isMet(plans.race(present, challenger, rule.rounds).iterator());
      if (wins) {
        loser = present;
        present = challenger;
        choices = other;
      }
      return wins;
    } finally {
      plans.release(loser);
    }
  }

  /** Tries further choices, the most promising first, each group on top of those adopted. */
  public void tryInGroups(SequencedMap<String, String> changes, Progress progress) {
    int size = Math.ceilDiv(changes.size(), MAX_CONTESTS);
    for (int from = 0; from < changes.size(); from += size) {
      progress.step("Trying kernels in the whole model", from, changes.size());
      Map<String, String> more = new HashMap<>(choices);
      changes.entrySet().stream()
          .skip(from)
          .limit(size)
          .forEach(e -> more.put(e.getKey(), e.getValue()));
      adopts(more);
    }
  }

  @Override
  public void close() {
    plans.release(present);
  }
}
