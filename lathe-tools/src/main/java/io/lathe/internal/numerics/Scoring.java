package io.lathe.internal.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.parity.Probe;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Holds the original's answers on the data, and scores each mode against them and the labels. */
final class Scoring {
  private final Dataset data;
  private final List<Tensor> answers = new ArrayList<>();
  private final Accuracy ofOriginal = new Accuracy();
  private final Progress progress;
  private @Nullable String output;

  /**
   * Runs the original.
   *
   * @param output the one to score; by default the first that holds numbers
   */
  Scoring(Plan original, Dataset data, @Nullable String output, Progress progress) {
    this.data = data;
    this.output = output;
    this.progress = progress;
    for (Dataset.Batch batch : data.batches()) {
      progress.step("Running the original", answers.size(), data.batches().size());
      Tensor answer = scored(original, batch);
      answers.add(answer);
      ofOriginal.add(batch, answer, answer);
    }
  }

  long samples() {
    return data.samples();
  }

  Map<String, Double> ofOriginal() {
    return ofOriginal.figures();
  }

  Map<String, Double> of(Plan plan, String work) {
    Accuracy accuracy = new Accuracy();
    for (int i = 0; i < answers.size(); i++) {
      progress.step(work, i, answers.size());
      Dataset.Batch batch = data.batches().get(i);
      accuracy.add(batch, answers.get(i), scored(plan, batch));
    }
    return accuracy.figures();
  }

  private Tensor scored(Plan plan, Dataset.Batch batch) {
    Map<String, Tensor> all = Probe.of(plan, batch.inputs()).outputs();
    if (output == null) {
      output =
          all.keySet().stream()
              .filter(name -> Accuracy.canScore(Objects.requireNonNull(all.get(name))))
              .findFirst()
              .orElseThrow(() -> new BadInputException("no output holds numbers: " + all));
    }
    Tensor tensor = all.get(output);
    if (tensor == null || !Accuracy.canScore(tensor)) {
      throw new BadInputException(
          "the model has no output of numbers named '%s'; it gives %s".formatted(output, all));
    }
    return tensor;
  }
}
