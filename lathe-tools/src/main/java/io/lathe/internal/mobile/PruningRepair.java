package io.lathe.internal.mobile;

import io.lathe.internal.compress.Repair;
import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.equivalence.EquivalenceCheck.Finding;
import io.lathe.internal.equivalence.Sensitivity;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Prunes as many of a model's layers as a check allows. */
record PruningRepair(Pruning pruning, List<Case> cases, Progress progress) {
  /** The order of the layers needs fewer calls than the verdict does. */
  private static final int RANKING_CASES = 4;

  /** The attempt has failed if not even the least sensitive layer can be pruned. */
  Repair.Attempt<OnnxModel, Finding> search(Function<OnnxModel, Finding> check) {
    return Repair.search(
        () -> ranking().subList(0, pruning.layers().size() - 1),
        pruning::without,
        check,
        Finding.Agrees.class::isInstance);
  }

  private List<String> ranking() {
    List<String> layers = pruning.layers();
    OnnxModel dense = pruning.without(Set.copyOf(layers));
    EquivalenceCheck comparison =
        new EquivalenceCheck(
            Model.of(dense),
            cases.stream().limit(RANKING_CASES).toList(),
            RandomOutputs.randomOutputs(dense.graph()));
    return Sensitivity.rank(
        layers,
        pruned -> {
          Set<String> others = new HashSet<>(layers);
          others.removeAll(pruned);
          try (Plan plan = Reference.open(Model.of(pruning.without(others)))) {
            return comparison.distance(plan, Map.of());
          }
        },
        progress);
  }
}
