package io.lathe.internal.kernel.template;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.plan.Profile;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.stream.Collectors;

/** Describes tasks to the search. */
public final class Problems {
  /** A task that the profile does not mention still counts for this much of the whole. */
  private static final double MIN_SHARE = 1e-3;

  private Problems() {}

  public static Problem of(Task task, Target target, double share, Collection<Variant> variants) {
    Match match = task.operation().matches(target).getLast();
    SequencedMap<String, Double> facts = new LinkedHashMap<>();
    match.facts().forEach((name, value) -> facts.put(name, value.doubleValue()));
    facts.put("@epilogue", (double) match.epilogue().terms().size());
    facts.put(
        "@loads", (double) task.operation().inputs().stream().filter(v -> !v.isConstant()).count());
    return new Problem(
        task.key(),
        match.pattern().label()
            + match.merged().roles().stream().map(role -> "+" + role.label()).collect(joining()),
        task.describe(),
        task.steps().size(),
        facts,
        Math.max(share, MIN_SHARE),
        variants.stream().map(variant -> variant.choice().get()).toList());
  }

  /** Returns a task's part of the profiled time. A fused step inherits that of all its nodes. */
  public static double share(Task task, Profile profile) {
    Map<String, Double> millis =
        profile.entries().stream()
            .collect(Collectors.toMap(Profile.Entry::node, Profile.Entry::millis, Double::sum));
    double own =
        task.steps().stream()
            .flatMap(step -> step.nodes().stream())
            .mapToDouble(node -> millis.getOrDefault(node.name(), 0.0))
            .sum();
    return own > 0 ? own / profile.totalMillis() : 0;
  }
}
