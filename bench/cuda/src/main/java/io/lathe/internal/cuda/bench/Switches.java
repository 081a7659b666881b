package io.lathe.internal.cuda.bench;

import io.lathe.internal.cuda.CudaIndex;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.tune.Arrangement;
import io.lathe.internal.cuda.tune.Arrangements;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.device.TrialChoices;
import io.lathe.internal.kernel.device.WholePlans;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Quantiles;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Times a tuned plan against itself without one optimization at a time, on noise. */
final class Switches {
  private static final int ROUNDS = 15;

  /** The medians of calls in turn, with and without an optimization. */
  public record Switch(String name, double onMs, double offMs) {}

  private final Merges merges;
  private final List<Result> results;
  private final Map<String, String> choices;
  private final Arrangements plan;
  private final Arrangement on;
  private final List<Switch> timed = new ArrayList<>();

  private Switches(
      List<Result> results, Map<String, String> choices, Arrangements plan, Arrangement on) {
    this.merges = plan.merges();
    this.results = results;
    this.choices = choices;
    this.plan = plan;
    this.on = on;
  }

  /**
   * Returns the switches that change the {@code cuda-tuned} plan in a folder. What one takes away
   * is replaced by the best of the plan's remaining trials, with no new tuning.
   */
  static List<Switch> time(Path folder, Map<String, Shape> shapes) throws IOException {
    SavedPlan<CudaIndex> saved = CudaIndex.FORMAT.read(folder, false);
    List<Result> results = List.of(Json.read(folder.resolve("tuning.json"), Result[].class));
    Schedule schedule = CudaIndex.lower(saved, Style.FUSED, shapes);
    try (Arrangements plan = new Arrangements(CudaIndex.backend(saved, Style.FUSED), schedule)) {
      // A bundle stores no choice for the steps that its merges stand for.
      Map<String, String> choices =
          plan.merges().apart(new TrialChoices(results, _ -> true).choices(List.of()));
      choices.putAll(saved.index().choices());
      try (Arrangement on = plan.open(choices)) {
        return new Switches(results, choices, plan, on).timeAll();
      }
    }
  }

  private List<Switch> timeAll() {
    race("tuning", new TrialChoices(results, _ -> true).untuned(merges, choices));
    race("merging", merges.apart(choices));
    race("Hopper products", without("(warpgroup_gemm|persistent_gemm|patch_conv) .*"));
    for (String family :
        List.of("patch_conv", "patch_depthwise", "latency_gemm", "gate", "first_conv")) {
      race(family, without(family + " .*"));
    }
    race("early launch", on.steps(), new Arrangement.Manner(false, true));
    race("prefetch", on.steps(), new Arrangement.Manner(plan.usual().early(), !on.prefetches()));
    return timed;
  }

  private Map<String, String> without(String ids) {
    Map<String, String> others =
        new TrialChoices(results, id -> !id.matches(ids)).choices(List.of(merges));
    Map<String, String> changed = new HashMap<>(choices);
    choices.forEach(
        (key, id) -> changed.compute(key, (_, _) -> id.matches(ids) ? others.get(key) : id));
    return changed;
  }

  private void race(String name, Map<String, String> other) {
    race(name, plan.implement(other), plan.usual());
  }

  private void race(String name, List<Implementation> steps, Arrangement.Manner manner) {
    if (manner.equals(plan.usual()) && steps.equals(on.steps())) {
      return;
    }
    try (Arrangement off = plan.capture(steps, manner)) {
      List<WholePlans.Round> rounds = plan.race(on, off, ROUNDS).toList();
      double with = Quantiles.median(rounds.stream().mapToDouble(WholePlans.Round::present));
      double without = Quantiles.median(rounds.stream().mapToDouble(WholePlans.Round::challenger));
      timed.add(new Switch(name, with / 1000, without / 1000));
    }
  }
}
