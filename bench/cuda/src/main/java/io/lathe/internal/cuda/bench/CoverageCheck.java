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
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lathe's side of {@code bench/coverage}: {@code lower|compare|build FOLDER NAME...}. For each
 * {@code NAME.onnx} it prints a line of JSON with the nodes that fall back. With {@code compare} it
 * also holds an untuned plan to the oracle, on the call {@code NAME.sample.npz}. With {@code build}
 * the plan is a whole candidate, which must also get {@code NAME.other.npz} right, in its form for
 * all sizes.
 */
public final class CoverageCheck {
  /** How far a provider's plan is from the oracle, or why it does not agree. */
  record Verdict(String provider, double relativeL2, @Nullable String failure) {}

  /** {@code error} says why the model could not even be lowered. */
  record Row(
      String name,
      int steps,
      List<Workshop.FallbackNode> fallback,
      List<Verdict> verdicts,
      @Nullable String error) {}

  private enum Mode {
    LOWER,
    COMPARE,
    BUILD
  }

  private CoverageCheck() {}

  public static void main(String[] args) {
    Mode mode = Mode.valueOf(args[0].toUpperCase(Locale.ROOT));
    if (mode != Mode.LOWER) {
      new CudaProvider.Tuned().checkAvailable();
    }
    for (String name : List.of(args).subList(2, args.length)) {
      Row row;
      try {
        row = check(Path.of(args[1]), name, mode);
      } catch (CudaException e) {
        // The GPU may be of no more use to this process.
        throw e;
      } catch (RuntimeException e) {
        row = new Row(name, 0, List.of(), List.of(), e.toString());
      }
      System.out.println(Json.write(row).replaceAll("\\R\\s*", ""));
    }
  }

  private static Row check(Path folder, String name, Mode mode) {
    Model model = Model.read(folder.resolve(name + ".onnx"));
    Model rewritten = Model.of(new Rewriter(new OrtEvaluator()).rewrite(model.onnx()).model());
    List<Map<String, Tensor>> calls =
        Stream.of(".sample.npz", ".other.npz")
            .limit(mode == Mode.BUILD ? 2 : 1)
            .<Map<String, Tensor>>map(suffix -> Npz.read(folder.resolve(name + suffix)).asMap())
            .toList();
    List<Map<String, Tensor>> sample = calls.subList(0, 1);
    Workshop.Lowered lowered = new CudaWorkshop().lower(rewritten, sample, List.of());
    List<Verdict> verdicts = new ArrayList<>();
    if (mode != Mode.LOWER) {
      BuildRequest request =
          new BuildInputs(
              model, rewritten, sample, new Profile("", List.of()), Duration.ZERO, Progress.NONE);
      // As in an optimization, TF32 serves where FP16 is not enough.
      for (CudaProvider provider : List.of(new CudaProvider.Tuned(), new CudaProvider.Tf32())) {
        if (verdicts.stream().allMatch(verdict -> verdict.failure != null)) {
          Supplier<Plan> plan =
              () ->
                  mode == Mode.BUILD ? provider.build(request).plan() : provider.untuned(rewritten);
          verdicts.add(compare(provider, plan, model, calls));
        }
      }
    }
    int steps = lowered.tasks().stream().mapToInt(task -> task.steps().size()).sum();
    return new Row(name, steps, lowered.fallback(), verdicts, null);
  }

  private static Verdict compare(
      Provider provider, Supplier<Plan> make, Model model, List<Map<String, Tensor>> calls) {
    double worst = 0;
    try (Plan plan = make.get();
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
