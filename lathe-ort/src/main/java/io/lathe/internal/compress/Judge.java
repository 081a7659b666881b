package io.lathe.internal.compress;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Probe;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The original's answers to some calls, with which other models are compared. */
public final class Judge {
  private final List<Probe> calls = new ArrayList<>();

  public Judge(Model original, List<Map<String, Tensor>> inputs, Progress progress) {
    try (Plan reference = Reference.open(original)) {
      for (Map<String, Tensor> call : inputs) {
        progress.step("Running the reference", calls.size(), inputs.size());
        calls.add(Probe.of(reference, call));
      }
    }
  }

  private Judge(Judge all, List<Integer> kept) {
    kept.forEach(i -> calls.add(all.calls.get(i)));
  }

  /** Whether the first float output has rows of which one element can be the largest. */
  boolean hasScores() {
    return calls.stream()
        .map(Probe::outputs)
        .flatMap(answer -> answer.values().stream().filter(t -> t.dataType().isFloat()).limit(1))
        .anyMatch(first -> first.shape().rank() > 0 && first.shape().dim(-1) > 1);
  }

  public int calls() {
    return calls.size();
  }

  /** Runs a model with its optimizations on, so that the integer kernels are what is judged. */
  Fidelity compare(OnnxModel model, IntConsumer onCall) {
    try (Plan plan = Fallback.plan(Model.of(model))) {
      return compare(plan, onCall);
    }
  }

  public Fidelity compare(Plan plan, IntConsumer onCall) {
    Fidelity.Tally tally = new Fidelity.Tally();
    for (int i = 0; i < calls.size(); i++) {
      onCall.accept(i);
      try (Tensors outputs = plan.run(calls.get(i).inputs())) {
        tally.add(calls.get(i).outputs(), outputs.asMap());
      }
    }
    return tally.total();
  }

  /** Returns the judge of just those calls on which a plan errs most. */
  public Judge worst(Plan plan, int count, IntConsumer onCall) {
    double[] errors = new double[calls.size()];
    for (int i = 0; i < errors.length; i++) {
      onCall.accept(i);
      Fidelity one = new Judge(this, List.of(i)).compare(plan, _ -> {});
      errors[i] = one.error() + one.mismatch();
    }
    return new Judge(
        this,
        IntStream.range(0, errors.length)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> -errors[i]))
            .limit(count)
            .toList());
  }
}
