package io.lathe.internal.equivalence;

import io.lathe.internal.compress.Repair;
import io.lathe.plan.Progress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** Ranks layers by what each does to a model's outputs, in a bounded number of trials. */
public final class Sensitivity {
  public static final int TRIALS = 64;

  private Sensitivity() {}

  private record Stretch(List<String> layers, double error) {}

  /**
   * Tries each layer alone. With too many for that, it keeps halving the stretch of layers that
   * errs most, which singles out a few bad layers among thousands.
   *
   * @param error that of the outputs with just the given layers changed; never NaN
   * @return the layers, the most sensitive first
   */
  public static List<String> rank(
      List<String> layers, ToDoubleFunction<Set<String>> error, Progress progress) {
    int trials = Math.min(layers.size(), TRIALS);
    List<Stretch> stretches = new ArrayList<>();
    List<List<String>> untried =
        layers.size() <= TRIALS ? layers.stream().map(List::of).toList() : halves(layers);
    for (int done = 0; !untried.isEmpty(); ) {
      for (List<String> part : untried) {
        progress.step("Finding the sensitive layers", done++, trials);
        stretches.add(new Stretch(part, error.applyAsDouble(Set.copyOf(part))));
      }
      Optional<Stretch> worst =
          done >= trials
              ? Optional.empty()
              : stretches.stream()
                  .filter(stretch -> stretch.layers().size() > 1)
                  .max(Comparator.comparingDouble(Stretch::error));
      worst.ifPresent(stretches::remove);
      untried = worst.map(stretch -> halves(stretch.layers())).orElse(List.of());
    }
    Map<String, Double> errors = new LinkedHashMap<>();
    layers.forEach(layer -> errors.put(layer, 0.0));
    for (Stretch stretch : stretches) {
      // Independent errors add in squares.
      double each = stretch.error() / Math.sqrt(stretch.layers().size());
      stretch.layers().forEach(layer -> errors.put(layer, each));
    }
    return Repair.rank(errors);
  }

  private static List<List<String>> halves(List<String> layers) {
    int middle = layers.size() / 2;
    return List.of(layers.subList(0, middle), layers.subList(middle, layers.size()));
  }
}
