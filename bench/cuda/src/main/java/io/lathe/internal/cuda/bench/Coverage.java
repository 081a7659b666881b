package io.lathe.internal.cuda.bench;

import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.cuda.CudaWorkshop;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lathe's side of {@code bench/coverage}: {@code lower|compare FOLDER NAME...}. For each {@code
 * NAME.onnx} it prints a line of JSON with the nodes that fall back. With {@code compare} it also
 * builds an untuned plan on the GPU, and holds that to the oracle on the calls {@code NAME.*.npz}.
 */
public final class Coverage {
  /** How far a provider's plan is from the oracle, or why it does not agree. */
  record Verdict(String provider, double relativeL2, @Nullable String failure) {}

  /** {@code error} says why the model could not even be lowered. */
  record Row(
      String name,
      int steps,
      List<Workshop.FallbackNode> fallback,
      List<Verdict> verdicts,
      @Nullable String error) {}

  private Coverage() {}

  public static void main(String[] args) {
    boolean compares = args[0].equals("compare");
    if (compares) {
      new CudaProvider.Tuned().checkAvailable();
    }
    for (String name : List.of(args).subList(2, args.length)) {
      Row row;
      try {
        row = check(Path.of(args[1]), name, compares);
      } catch (CudaException e) {
        // The GPU may be of no more use to this process.
        throw e;
      } catch (RuntimeException e) {
        row = new Row(name, 0, List.of(), List.of(), e.toString());
      }
      System.out.println(Json.write(row).replaceAll("\\R\\s*", ""));
    }
  }

  private static Row check(Path folder, String name, boolean compares) {
    Model model = Model.read(folder.resolve(name + ".onnx"));
    Model rewritten = Model.of(new Rewriter(new OrtEvaluator()).rewrite(model.onnx()).model());
    List<Map<String, Tensor>> calls =
        Stream.of(".sample.npz", ".other.npz")
            .<Map<String, Tensor>>map(suffix -> Npz.read(folder.resolve(name + suffix)).asMap())
            .toList();
    List<Map<String, Tensor>> sample = calls.subList(0, 1);
    Workshop.Lowered lowered = new CudaWorkshop().lower(rewritten, sample, List.of());
    List<Verdict> verdicts = new ArrayList<>();
    if (compares) {
      BuildRequest request =
          new BuildInputs(
              model, rewritten, sample, new Profile("", List.of()), Duration.ZERO, Progress.NONE);
      verdicts.add(compare(new CudaProvider.Tuned(), request, model, calls));
      if (verdicts.getLast().failure != null) {
        // As in an optimization, TF32 serves where FP16 is not enough.
        verdicts.add(compare(new CudaProvider.Tf32(), request, model, calls));
      }
    }
    int steps = lowered.tasks().stream().mapToInt(task -> task.steps().size()).sum();
    return new Row(name, steps, lowered.fallback(), verdicts, null);
  }

  private static Verdict compare(
      Provider provider, BuildRequest request, Model model, List<Map<String, Tensor>> calls) {
    double worst = 0;
    try (Plan plan = provider.build(request).plan();
        Plan oracle = Reference.open(model)) {
      for (Map<String, Tensor> call : calls) {
        try (Tensors expected = oracle.run(call);
            Tensors actual = plan.run(call)) {
          Parity.Result result =
              Parity.compare(expected.asMap(), actual.asMap(), provider.precision());
          worst = Math.max(worst, result.relativeL2());
          if (!result.passed()) {
            return new Verdict(provider.name(), worst, result.failure().orElseThrow());
          }
        }
      }
    } catch (OutOfRangeException e) {
      return new Verdict(provider.name(), worst, e.getMessage());
    }
    return new Verdict(provider.name(), worst, null);
  }
}
