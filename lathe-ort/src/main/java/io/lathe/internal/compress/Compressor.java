package io.lathe.internal.compress;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Quantizes a model as far as a budget allows.
 *
 * @param ownCheck a further check of the user's, which returns what is wrong with a model
 */
public record Compressor(
    Scheme scheme,
    ErrorBudget budget,
    Function<Model, Optional<String>> ownCheck,
    Progress progress) {
  /** Ranking runs a model for each layer, and the order settles after a few calls. */
  private static final int RANKING_CALLS = 4;

  /**
   * A model that meets the budget.
   *
   * @param layers the operator of each layer that the method takes, by name, in the graph's order
   * @param wide the layers that stay in FP32
   * @param sensitivity the outputs' error with that layer alone quantized; empty if not needed
   * @param unrepaired the fidelity with every layer quantized
   */
  public record Outcome(
      Model model,
      Map<String, String> layers,
      List<String> wide,
      Map<String, Double> sensitivity,
      Fidelity unrepaired,
      Fidelity fidelity) {}

  private record Verdict(Fidelity fidelity, Optional<String> breach) {}

  public Compressor(Scheme scheme, ErrorBudget budget, Progress progress) {
    this(scheme, budget, _ -> Optional.empty(), progress);
  }

  /**
   * Quantizes {@code rewritten}, and holds it to {@code original} on the held-out calls.
   *
   * @throws BadInputException if the method does not apply to the model
   * @throws NoPlanException if not even the least sensitive layer can be quantized
   */
  public Outcome compress(
      Model original,
      OnnxModel rewritten,
      List<Map<String, Tensor>> calibration,
      List<Map<String, Tensor>> heldOut) {
    if (heldOut.isEmpty()) {
      throw new BadInputException("no sample is left to judge by: give two different ones or more");
    }
    HeldOutCalls judge = HeldOutCalls.of(original, heldOut, progress);
    if (budget.minAgreement().isPresent() && !judge.hasScores()) {
      throw new BadInputException(
          "top-1 agreement could not fail, as the model's first float output has no rows of two or more scores: limit the error or the cosine instead");
    }
    Quantization ready = scheme.prepare(rewritten, calibration, progress);
    List<String> layers = ready.layers();
    if (layers.isEmpty()) {
      throw new BadInputException(nothingToDo(rewritten.graph()));
    }
    Map<String, Double> sensitivity = new LinkedHashMap<>();
    List<Verdict> verdicts = new ArrayList<>();
    Repair.Attempt<OnnxModel, Verdict> found =
        Repair.search(
            () -> {
              sensitivity.putAll(measure(hardest(judge, ready), ready));
              // With every layer wide the budget holds, but nothing has been done.
              return Repair.rank(sensitivity).subList(0, layers.size() - 1);
            },
            ready::build,
            model -> {
              String work = "Checking the budget, try " + (verdicts.size() + 1);
              Fidelity got =
                  judge.compare(model, call -> progress.step(work, call, heldOut.size()));
              verdicts.add(
                  new Verdict(got, budget.breach(got).or(() -> ownCheck.apply(Model.of(model)))));
              return verdicts.getLast();
            },
            verdict -> verdict.breach().isEmpty());
    if (!found.passed()) {
      throw new NoPlanException(
          "the accuracy budget cannot be met: with only the least sensitive layer quantized, "
              + found.verdict().breach().orElseThrow());
    }
    Map<String, String> operators = new LinkedHashMap<>();
    rewritten.graph().nodes().forEach(node -> operators.put(node.name(), node.op()));
    operators.keySet().retainAll(Set.copyOf(layers));
    return new Outcome(
        Model.of(found.model()),
        operators,
        found.wide(),
        sensitivity,
        verdicts.getFirst().fidelity(),
        found.verdict().fidelity());
  }

  /** The ranges fit the calibration calls, so only the others show which layers clip. */
  private HeldOutCalls hardest(HeldOutCalls heldOut, Quantization ready) {
    try (Plan plan = Fallback.plan(Model.of(ready.build(Set.of())))) {
      return heldOut.worst(
          plan,
          RANKING_CALLS,
          call -> progress.step("Finding the hardest calls", call, heldOut.calls()));
    }
  }

  /** A layer's own error says little: a large one may be damped, and a small one amplified. */
  private Map<String, Double> measure(HeldOutCalls judge, Quantization ready) {
    Map<String, Double> errors = new LinkedHashMap<>();
    for (String layer : ready.layers()) {
      Set<String> others = new HashSet<>(ready.layers());
      others.remove(layer);
      Fidelity alone =
          judge.compare(
              ready.build(others),
              _ -> progress.step("Ranking layers", errors.size(), others.size() + 1));
      errors.put(layer, alone.rmsError() + alone.mismatch());
    }
    return errors;
  }

  private String nothingToDo(Graph graph) {
    String hint = "";
    if (graph.nodes().stream()
        .anyMatch(node -> node.op().matches(".*(Quantize|QLinear|NBits).*"))) {
      hint = ": it is quantized already";
    } else if (graph.inputs().stream().anyMatch(graph.initializers()::containsKey)) {
      hint = ": its weights are inputs, which --freeze-initializers makes constants";
    }
    return "the model has no layer with constant float32 weights that the %s method takes%s"
        .formatted(scheme.method(), hint);
  }
}
