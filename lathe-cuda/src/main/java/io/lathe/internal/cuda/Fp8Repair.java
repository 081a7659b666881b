package io.lathe.internal.cuda;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.compress.ErrorBudget;
import io.lathe.internal.compress.Fidelity;
import io.lathe.internal.compress.HeldOutCalls;
import io.lathe.internal.compress.Repair;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.tuning.Allowance;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;

/** Keeps the most sensitive products in FP16, until the rest in FP8 meet the user's limit. */
final class Fp8Repair {
  /** Each layer gets a plan for each shape that it is ranked on, so those are few. */
  private static final int RANKING_CALLS = 2;

  /** What to narrow, and what the report says of it. */
  record Outcome(Fp8Scope scope, Map<String, String> facts) {}

  /** Gives NaN for a call that had to be repeated, whose right answer says nothing for FP8. */
  private record Unrepeated(Plan plan) implements Plan {
    @Override
    public Signature signature() {
      return plan.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      long before = plan.repeatedCalls();
      Tensors outputs = plan.run(inputs);
      if (plan.repeatedCalls() > before) {
        // All bits set are a NaN in every float format.
        outputs.asMap().values().stream()
            .filter(output -> output.dataType().isFloat())
            .forEach(output -> output.data().fill((byte) -1));
      }
      return outputs;
    }

    @Override
    public void close() {
      plan.close();
    }
  }

  private final Map<String, String> products;
  private final Function<Fp8Scope, Plan> plans;
  private final Progress progress;
  private final ErrorBudget budget;
  private final HeldOutCalls judge;

  /**
   * Runs the reference on the held-out calls.
   *
   * @param products the name of a node for each weight that could be narrowed
   */
  Fp8Repair(BuildRequest request, Map<String, String> products, Function<Fp8Scope, Plan> plans) {
    if (products.isEmpty()) {
      throw new UnsupportedModelException(
          "no product is large enough for FP8, which takes 1,024 rows and a depth of 128");
    }
    this.products = products;
    this.plans = plans.andThen(Unrepeated::new);
    this.progress = request.progress();
    Allowance allowance = request.allowance();
    this.budget = ErrorBudget.within(allowance);
    // Nothing is calibrated, so every sample can judge.
    List<Map<String, Tensor>> samples = new ArrayList<>(allowance.heldOut());
    samples.addAll(allowance.calibration());
    if (samples.isEmpty()) {
      samples.addAll(request.samples());
    }
    this.judge = HeldOutCalls.of(request.original(), samples, progress);
  }

  Outcome run() {
    Repair.Attempt<Fp8Scope, Fidelity> best =
        Repair.search(
            this::ranking,
            this::allBut,
            scope -> judged(judge, scope, this::checked),
            fidelity -> budget.breach(fidelity).isEmpty());
    int narrow = products.size() - best.wide().size();
    if (!best.passed() || narrow == 0) {
      throw new UnsupportedModelException(
          budget
              .breach(best.verdict())
              .map(breach -> "even with every product in FP16, " + breach)
              .orElse("not one product can run in FP8 within the limit on the error"));
    }
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("quantized", "%s of %s large products (FP8)".formatted(narrow, products.size()));
    if (!best.wide().isEmpty()) {
      facts.put(
          "kept in FP16",
          best.wide().stream().map(products::get).collect(Collectors.joining(", ")));
    }
    facts.put("held-out error", best.verdict().summary(judge.calls()));
    return new Outcome(best.model(), facts);
  }

  private void checked(int calls) {
    progress.step("Checking FP8", calls, judge.calls());
  }

  private Fp8Scope allBut(Set<String> wide) {
    Set<String> narrow = new HashSet<>(products.keySet());
    narrow.removeAll(wide);
    return Fp8Scope.LARGE.only(narrow);
  }

  private List<String> ranking() {
    HeldOutCalls worst;
    try (Plan plan = plans.apply(allBut(Set.of()).atAnySize())) {
      worst = judge.worst(plan, RANKING_CALLS, this::checked);
    }
    Map<String, Double> errors = new LinkedHashMap<>();
    for (String weight : products.keySet()) {
      progress.step("Ranking products", errors.size(), products.size());
      errors.put(weight, judged(worst, Fp8Scope.LARGE.only(Set.of(weight)), _ -> {}).rmsError());
    }
    return Repair.rank(errors);
  }

  private Fidelity judged(HeldOutCalls by, Fp8Scope scope, IntConsumer onCall) {
    try (Plan plan = plans.apply(scope.atAnySize())) {
      return by.compare(plan, onCall);
    }
  }
}
