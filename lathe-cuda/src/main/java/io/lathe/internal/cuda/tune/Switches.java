package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Quantiles;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Times a tuned plan against itself without one optimization at a time, on noise. */
public final class Switches {
  private static final int ROUNDS = 15;

  /** The medians of calls in turn, with and without an optimization. */
  public record Switch(String name, double onMs, double offMs) {}

  private final Merges merges;
  private final List<Result> results;
  private final Map<String, String> choices;
  private final WholePlanTrial plan;
  private final List<Implementation> chosen;
  private final List<Switch> timed = new ArrayList<>();

  private Switches(
      Merges merges, List<Result> results, Map<String, String> choices, WholePlanTrial plan) {
    this.merges = merges;
    this.results = results;
    this.choices = choices;
    this.plan = plan;
    this.chosen = plan.implement(choices);
  }

  /**
   * Returns the switches that change the plan. What one takes away is replaced by the best of the
   * remaining trials in {@code results}, with no new tuning.
   */
  public static List<Switch> time(
      Backend backend, Schedule schedule, List<Result> results, Map<String, String> stored) {
    Merges merges = backend.catalog().merges(schedule);
    // A bundle stores no choice for the steps that its merges stand for.
    Map<String, String> choices =
        merges.apart(new TrialChoices(results, _ -> true).choices(List.of()));
    choices.putAll(stored);
    try (MeasuringStream instruments = new MeasuringStream(backend);
        WholePlanTrial plan = new WholePlanTrial(backend, instruments, schedule, merges, choices)) {
      return new Switches(merges, results, choices, plan).timeAll();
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
    race("early launch", chosen, new Arrangement.Manner(false, true));
    race("prefetch", chosen, new Arrangement.Manner(plan.usual().early(), !plan.prefetches()));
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
    if (manner.equals(plan.usual()) && steps.equals(chosen)) {
      return;
    }
    try (Arrangement off = plan.capture(steps, manner)) {
      double[][] rounds = plan.race(off, ROUNDS);
      timed.add(new Switch(name, median(rounds, 0), median(rounds, 1)));
    }
  }

  private static double median(double[][] rounds, int side) {
    return Quantiles.median(Stream.of(rounds).mapToDouble(round -> round[side] / 1000));
  }
}
