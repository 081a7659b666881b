package io.lathe.internal.check;

import io.lathe.internal.bundle.WithFile;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.Json;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * Calls on seeded inputs, with what they should give: the contents of {@code lathe-check.json}.
 *
 * @param gaps what it leaves unchecked, and why
 */
public record SeededCheck(int format, List<Call> calls, List<String> gaps) {
  static final String FILE = "lathe-check.json";
  private static final int FORMAT = 1;

  public SeededCheck {
    calls = List.copyOf(Objects.requireNonNull(calls, "'calls' is missing"));
    gaps = List.copyOf(Objects.requireNonNull(gaps, "'gaps' is missing"));
  }

  SeededCheck(List<Call> calls, List<String> gaps) {
    this(FORMAT, calls, gaps);
  }

  /**
   * One call.
   *
   * @param quantized whether the limits make room for a quantized model's rounding
   */
  record Call(SeededCall inputs, boolean quantized, List<Expectation> outputs) {
    Call {
      Objects.requireNonNull(inputs, "'inputs' is missing");
      outputs = List.copyOf(outputs);
    }

    Call map(UnaryOperator<Expectation> change) {
      return new Call(inputs, quantized, outputs.stream().map(change).toList());
    }

    private CheckVerdict run(Plan plan, SavedPlans saved, CheckVerdict.Basis basis) {
      String call = inputs.describe();
      Map<String, Tensor> made = inputs.make();
      // Saturation is a fault and not rounding, so that room must not hide it.
      boolean strict = quantized && saved.saturates(made);
      try (Tensors actual = plan.run(made)) {
        List<CheckVerdict.Output> judged =
            outputs.stream()
                .map(each -> strict ? each.strict() : each)
                .map(each -> each.judge(call, actual.asMap().get(each.name())))
                .toList();
        return new CheckVerdict(basis, judged, List.of(), List.of());
      } catch (RuntimeException e) {
        if (Thread.currentThread().isInterrupted()) {
          throw e;
        }
        return CheckVerdict.empty(basis)
            .withError("on " + call + ", the call fails: " + e.getMessage());
      }
    }
  }

  static SeededCheck read(Path plan) {
    return PlanIndex.read(plan.resolve(FILE), SeededCheck.class, FORMAT, "upgrade Lathe");
  }

  /** Returns a candidate that saves this check among its files. */
  public Candidate addTo(Candidate candidate) {
    return new WithFile(candidate, FILE, Json.write(this));
  }

  CheckVerdict run(Plan plan, SavedPlans saved, CheckVerdict.Basis basis, Progress progress) {
    CheckVerdict verdict = new CheckVerdict(basis, List.of(), List.of(), gaps);
    for (int i = 0; i < calls.size(); i++) {
      progress.step("Checking the plan", i, calls.size());
      verdict = verdict.plus(calls.get(i).run(plan, saved, basis));
    }
    return verdict;
  }
}
