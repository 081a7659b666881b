package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.BadInputException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.Parallel;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Every plan that is right on a model's sample is right on its later call too. {@code
 * LATHE_HARD_MODELS} names a folder of such models, each a folder with {@code model.onnx}, {@code
 * inputs.npz} and {@code expected.npz}, and perhaps {@code later.npz} with {@code
 * later_expected.npz}, or {@code refused.npz}. A model whose own arithmetic is coarse states its
 * limit in a file {@code tolerance}.
 */
class HardModelsOnGpuTest extends OnGpu {
  private static final String VALID = "valid";
  private static final String INVALID = "invalid";

  private record Run(Path folder, CudaProvider provider) {}

  @Test
  void eachValidPlanIsRightOnACallThatItHasNotSeen() throws IOException {
    String root = System.getenv("LATHE_HARD_MODELS");
    assumeTrue(root != null, "LATHE_HARD_MODELS is not set");
    List<Run> runs;
    try (Stream<Path> files = Files.walk(Path.of(root))) {
      runs =
          files
              .filter(file -> file.endsWith("model.onnx"))
              .flatMap(file -> providers().map(provider -> new Run(file.getParent(), provider)))
              .toList();
    }
    List<String> outcomes = Parallel.map(runs, HardModelsOnGpuTest::outcome);

    assertThat(outcomes)
        .contains(VALID)
        .filteredOn(o -> !o.equals(VALID) && !o.equals(INVALID))
        .isEmpty();
  }

  private static Stream<CudaProvider> providers() {
    return Stream.of(
        new CudaProvider.Plain(),
        new CudaProvider.Half(),
        new CudaProvider.Tuned(),
        new CudaProvider.Mixed(),
        new CudaProvider.Tf32());
  }

  private static String outcome(Run run) {
    Path folder = run.folder;
    boolean exact = run.provider.precision() == Precision.FP32;
    try (Plan plan = build(run)) {
      Path stated = folder.resolve("tolerance");
      double limit =
          Files.exists(stated) ? Double.parseDouble(Files.readString(stated)) : exact ? 1e-3 : 1e-2;
      if (!(error(plan, folder, "inputs", "expected") <= limit) && !exact) {
        return INVALID;
      }
      assertThat(error(plan, folder, "inputs", "expected")).isLessThanOrEqualTo(limit);
      if (Files.exists(folder.resolve("later.npz"))) {
        assertThat(error(plan, folder, "later", "later_expected")).isLessThanOrEqualTo(limit);
      }
      if (Files.exists(folder.resolve("refused.npz"))) {
        assertThatThrownBy(() -> plan.run(read(folder, "refused")))
            .isInstanceOf(BadInputException.class);
      }
      return VALID;
    } catch (OutOfRangeException onItsSample) {
      return INVALID;
    } catch (IOException | RuntimeException | AssertionError e) {
      return folder.getFileName() + " on " + run.provider.name() + ": " + e;
    }
  }

  private static Plan build(Run run) {
    Model model = Model.read(run.folder.resolve("model.onnx"));
    OnnxModel rewritten = new Rewriter(new OrtEvaluator()).rewrite(model.onnx()).model();
    if (run.provider instanceof CudaProvider.Mixed) {
      rewritten = HalfPrecision.convert(rewritten, Set.of()).model();
    }
    List<Map<String, Tensor>> samples = List.of(read(run.folder, "inputs"));
    Profile none = new Profile("", List.of());
    return run.provider
        .build(
            new BuildInputs(
                model, Model.of(rewritten), samples, none, Duration.ZERO, Progress.NONE))
        .plan();
  }

  private static Map<String, Tensor> read(Path folder, String name) {
    return Npz.read(folder.resolve(name + ".npz")).asMap();
  }

  /** Returns the largest relative L2 error of an output. */
  private static double error(Plan plan, Path folder, String inputs, String outputs) {
    Map<String, Tensor> actual = plan.run(read(folder, inputs)).asMap();
    double worst = 0;
    for (Map.Entry<String, Tensor> each : read(folder, outputs).entrySet()) {
      Tensor got = actual.get(each.getKey());
      Tensor want = each.getValue();
      assertThat(got.type()).isEqualTo(want.type());
      long size = want.shape().size();
      double apart =
          LongStream.range(0, size)
              .mapToDouble(i -> Math.pow(got.getDouble(i) - want.getDouble(i), 2))
              .sum();
      double whole =
          LongStream.range(0, size).mapToDouble(i -> Math.pow(want.getDouble(i), 2)).sum();
      worst = Math.max(worst, apart == 0 ? 0 : Math.sqrt(apart / whole));
    }
    return worst;
  }
}
