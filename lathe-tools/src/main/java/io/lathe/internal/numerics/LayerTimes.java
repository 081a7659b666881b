package io.lathe.internal.numerics;

import io.lathe.internal.numerics.layers.LayeredPlan;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.util.Stopwatch;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Median times of a plan that has run before, in milliseconds.
 *
 * @param layers by name
 */
record LayerTimes(double call, Map<String, Double> layers) {
  private static final int MAX_CALLS = 9;
  private static final Duration PATIENCE = Duration.ofMillis(500);

  static LayerTimes of(LayeredPlan plan, Map<String, Tensor> inputs) {
    Map<String, List<Long>> nanos = new HashMap<>();
    LayeredPlan.Observer observer =
        (layer, _, time) -> nanos.computeIfAbsent(layer.name(), _ -> new ArrayList<>()).add(time);
    double call = repeat(() -> plan.run(inputs, observer).close());
    Map<String, Double> layers = new HashMap<>();
    nanos.forEach((layer, times) -> layers.put(layer, Quantiles.median(times) / 1e6));
    return new LayerTimes(call, layers);
  }

  /** Returns these layers' times, with the call's time of a plan that runs them all at once. */
  LayerTimes whole(Plan plan, Map<String, Tensor> inputs) {
    return new LayerTimes(repeat(() -> plan.run(inputs).close()), layers);
  }

  private static double repeat(Runnable call) {
    List<Double> millis = new ArrayList<>();
    long first = System.nanoTime();
    do {
      millis.add(Stopwatch.millis(call));
    } while (millis.size() < MAX_CALLS && System.nanoTime() - first < PATIENCE.toNanos());
    return Quantiles.median(millis);
  }
}
