package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static io.lathe.internal.cli.Tutorial.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A user's CUDA kernels, through the commands. What they print is kept for the test's log. */
@Tag("gpu")
class TutorialOnGpuTest {
  private static final String RECKLESS =
      """
      // @matches elementwise
      // @knob MODE 0..4
      // @grid ceil_div(ROWS * COLUMNS, 128)
      // @threads 128
      extern "C" __global__ void reckless(const Io io) {
        const unsigned i = blockIdx.x * 128 + threadIdx.x;
        if (MODE == 1) *(volatile int*)(4ull * i + 16) = 1;
        while (MODE == 3 && clock64() != -1) {}
        if (i < ROWS * COLUMNS) io.store(io.value(i / COLUMNS, i % COLUMNS), i / COLUMNS, i % COLUMNS);
      }
      """;

  @TempDir Path folder;

  @BeforeEach
  void needsAGpu() {
    try {
      Providers.installed(_ -> {}).stream()
          .filter(provider -> provider.name().equals("cuda-tuned"))
          .forEach(Provider::checkAvailable);
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
  }

  private static CommandResult logged(Object... args) {
    CommandResult outcome = lathe(args);
    System.out.print(outcome.err() + (outcome.out().length() < 6000 ? outcome.out() : ""));
    return outcome;
  }

  @Test
  void theTutorialsKernelIsVerifiedAndTuned() throws IOException {
    Path model = Tutorial.file("propagate.onnx", folder);
    Path kernels = Tutorial.file("cuda/tensor_product.cu", folder).getParent();
    Path records = folder.resolve("records.jsonl");
    Path bundle = folder.resolve("bundle");

    String tuned =
        logged(
                "tune",
                model,
                "--device=cuda",
                "--kernels",
                kernels,
                "--records",
                records,
                "--budget=5s")
            .succeeds()
            .out();
    JsonNode report =
        json(
            logged(
                "optimize",
                model,
                "--device=cuda",
                "--kernels",
                kernels,
                "--records",
                records,
                "--budget=2s",
                "--out",
                bundle,
                "--json"));

    // Lathe's own kernel is about as fast, so either may win.
    assertThat(tuned)
        .containsPattern("tensor_product.cu (is the fastest|works, but)")
        .doesNotContain("trials failed");
    assertThat(report.get("selected").asText())
        .as("%s", report.get("reason"))
        .isEqualTo("cuda-tuned");
    System.out.println(report.get("reason"));
    if (!Json.read(bundle.resolve("manifest.json"), JsonNode.class)
        .path("user_kernels")
        .isEmpty()) {
      Tutorial.assertRunsOnTrust(bundle, model, "tensor_product.cu", 1e-2);
    }
  }

  @Test
  void aSettingThatFaultsOrHangsCostsOnlyItself() throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", Tensor.zeros(DataType.FLOAT32, Shape.of(64, 256)).type());
    Path model = folder.resolve("tanh.onnx");
    Model.of(ShapeInference.infer(graph.build(graph.op("Tanh", x)))).write(model);
    Path kernel = Files.writeString(folder.resolve("reckless.cu"), RECKLESS);

    JsonNode task =
        json(logged(
                "tune",
                model,
                "--device=cuda",
                "--kernels",
                kernel,
                "--strategy=exhaustive",
                "--budget=60s",
                "--json"))
            .get("tasks")
            .get(0);

    assertThat(task.get("failures"))
        .extracting(failure -> failure.get("variant").asText())
        .containsExactlyInAnyOrder("user:reckless MODE=1", "user:reckless MODE=3");
    assertThat(task.get("space").asInt()).isGreaterThan(5);
    assertThat(task.get("new_trials").asInt() + task.get("reused_trials").asInt())
        .isEqualTo(task.get("space").asInt());
  }
}
