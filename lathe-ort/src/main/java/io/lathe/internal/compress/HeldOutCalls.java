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
public record HeldOutCalls(List<Probe> probes) {
  public static HeldOutCalls of(
      Model original, List<Map<String, Tensor>> inputs, Progress progress) {
    List<Probe> probes = new ArrayList<>();
    try (Plan reference = Reference.open(original)) {
      for (Map<String, Tensor> call : inputs) {
        progress.step("Running the reference", probes.size(), inputs.size());
        probes.add(Probe.of(reference, call));
      }
    }
    return new HeldOutCalls(probes);
  }

  /** Whether the first float output has rows of which one element can be the largest. */
  boolean hasScores() {
    return probes.stream()
        .map(Probe::outputs)
        .flatMap(answer -> answer.values().stream().filter(t -> t.dataType().isFloat()).limit(1))
        .anyMatch(first -> first.shape().rank() > 0 && first.shape().dim(-1) > 1);
  }

  public int calls() {
    return probes.size();
  }

  /** Runs a model with its optimizations on, so that the integer kernels are what is judged. */
  Fidelity compare(OnnxModel model, IntConsumer onCall) {
    try (Plan plan = Fallback.plan(Model.of(model))) {
      return compare(plan, onCall);
    }
  }

  public Fidelity compare(Plan plan, IntConsumer onCall) {
    Fidelity.Tally tally = new Fidelity.Tally();
    for (int i = 0; i < probes.size(); i++) {
      onCall.accept(i);
      try (Tensors outputs = plan.run(probes.get(i).inputs())) {
        tally.add(probes.get(i).outputs(), outputs.asMap());
      }
    }
    return tally.total();
  }

  /** Returns just those calls on which a plan errs most. */
  public HeldOutCalls worst(Plan plan, int count, IntConsumer onCall) {
    double[] errors = new double[probes.size()];
    for (int i = 0; i < errors.length; i++) {
      onCall.accept(i);
      Fidelity one = new HeldOutCalls(List.of(probes.get(i))).compare(plan, _ -> {});
      errors[i] = one.error() + one.mismatch();
    }
    return new HeldOutCalls(
        IntStream.range(0, errors.length)
            .boxed()
            .sorted(Comparator.comparingDouble(i -> -errors[i]))
            .limit(count)
            .map(probes::get)
            .toList());
  }
}
