package io.lathe.internal.compress;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Reference;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;

/** The original's answers to some calls, with which other models are compared. */
final class Judge {
  private final List<Map<String, Tensor>> calls;
  private final List<Map<String, Tensor>> answers = new ArrayList<>();

  Judge(Model original, List<Map<String, Tensor>> calls, Progress progress) {
    this.calls = calls;
    try (Plan reference = Reference.open(original)) {
      for (Map<String, Tensor> call : calls) {
        progress.step("Running the reference", answers.size(), calls.size());
        try (Tensors outputs = reference.run(call)) {
          Map<String, Tensor> kept = new LinkedHashMap<>();
          outputs.asMap().forEach((name, tensor) -> kept.put(name, tensor.copy()));
          answers.add(kept);
        }
      }
    }
  }

  /** Runs a model with its optimizations on, so that the integer kernels are what is judged. */
  Fidelity compare(OnnxModel model, IntConsumer onCall) {
    Fidelity.Tally tally = new Fidelity.Tally();
    try (Plan plan = Fallback.plan(Model.of(model))) {
      for (int i = 0; i < calls.size(); i++) {
        onCall.accept(i);
        try (Tensors outputs = plan.run(calls.get(i))) {
          tally.add(answers.get(i), outputs.asMap());
        }
      }
    }
    return tally.total();
  }
}
