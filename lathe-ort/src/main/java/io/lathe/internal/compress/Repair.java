package io.lathe.internal.compress;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Keeps the most sensitive layers of a narrowed model wide, until it passes a check. It knows
 * nothing of formats: the caller ranks the layers, builds the model and judges it.
 */
public final class Repair {
  private Repair() {}

  /**
   * What was built, and how it fared.
   *
   * @param wide the layers kept wide, the most sensitive first
   */
  public record Attempt<M, V>(List<String> wide, M model, V verdict, boolean passed) {}

  /** Returns the layers in the order of their errors, the largest or a NaN first. */
  public static List<String> rank(Map<String, Double> errors) {
    return errors.entrySet().stream()
        .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
        .map(Map.Entry::getKey)
        .toList();
  }

  /**
   * Finds how many layers from the head of a ranking must stay wide, by doubling and then
   * bisecting. The result has itself been checked, and the same with one layer fewer has failed. If
   * the model fails even with every ranked layer wide, that attempt is returned.
   *
   * @param ranking the layers, the most sensitive first; asked for only if a repair is needed
   * @param build makes the model with the given layers wide
   */
  public static <M, V> Attempt<M, V> search(
      Supplier<List<String>> ranking,
      Function<Set<String>, M> build,
      Function<M, V> check,
      Predicate<V> passes) {
    Function<List<String>, Attempt<M, V>> attempt =
        wide -> {
          M model = build.apply(new LinkedHashSet<>(wide));
          V verdict = check.apply(model);
          return new Attempt<>(List.copyOf(wide), model, verdict, passes.test(verdict));
        };
    Attempt<M, V> best = attempt.apply(List.of());
    List<String> ranked = best.passed() ? List.of() : ranking.get();
    int failed = 0;
    while (!best.passed() && best.wide().size() < ranked.size()) {
      failed = best.wide().size();
      best = attempt.apply(ranked.subList(0, Math.clamp(2L * failed, 1, ranked.size())));
    }
    while (best.passed() && best.wide().size() - failed > 1) {
      Attempt<M, V> middle = attempt.apply(ranked.subList(0, (failed + best.wide().size()) / 2));
      if (middle.passed()) {
        best = middle;
      } else {
        failed = middle.wide().size();
      }
    }
    return best;
  }
}
