package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static io.lathe.internal.cli.CommandResult.latheIn;
import static io.lathe.internal.cli.Tutorial.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A user's CPU kernels, through the commands and the system's compiler. */
@Tag("gxx")
class TutorialTest {
  @TempDir Path folder;

  @BeforeEach
  void needsACompiler() throws InterruptedException {
    try {
      new ProcessBuilder("g++", "--version").start().waitFor();
    } catch (IOException e) {
      abort("g++ is needed: " + e.getMessage());
    }
  }

  @Test
  void goesFromOpsToAKernelThatIsVerifiedTunedAndSelected() throws IOException {
    Map<String, String> home = Map.of("HOME", folder.resolve("home").toString());
    Path model = Tutorial.file("curve.onnx", folder);
    Path kernels = Tutorial.file("cpu/chain.cpp", folder).getParent();
    Path bundle = folder.resolve("bundle");

    JsonNode ops = json(latheIn(home, "ops", model, "--device=cpu", "--json"));
    String id = ops.at("/tasks/0/id").asText();
    assertThat(ops.at("/tasks/0/micros").asDouble()).isPositive();
    assertThat(ops.at("/tasks/0/of_roofline").asDouble()).isPositive();
    assertThat(ops.at("/tasks/0/implementation").asText()).startsWith("onnxruntime");
    assertThat(ops.at("/templates/0/pattern").asText()).isEqualTo("elementwise");

    latheIn(home, "ops", "--scaffold", id, "--out", kernels).succeeds();
    JsonNode tuned =
        json(
            latheIn(
                home,
                "tune",
                model,
                "--device=cpu",
                "--kernels",
                kernels,
                "--task",
                id,
                "--trials=3",
                "--budget=5m",
                "--json"));
    assertThat(tuned.at("/tasks/0/id").asText()).isEqualTo(id);
    assertThat(tuned.at("/tasks/0/new_trials").asInt()).isEqualTo(3);
    assertThat(tuned.at("/tasks/0/failures")).isEmpty();
    assertThat(tuned.at("/tasks/0/untuned/variant").asText()).isEqualTo("onnxruntime");
    assertThat(tuned.get("kernels"))
        .extracting(kernel -> kernel.get("outcome").asText())
        .containsExactlyInAnyOrder("chosen", "slower");
    Path records = folder.resolve("home/.cache/lathe/records.jsonl");
    CommandResult merged =
        lathe("tune", "--merge", records, "--records", folder.resolve("all"), "--json");
    assertThat(json(merged).get("added").asInt()).isEqualTo(3);

    Files.delete(kernels.resolve("elementwise.cpp"));
    Files.move(Tutorial.file("cuda/tensor_product.cu", folder), kernels.resolve("idle.cu"));
    Object[] optimize = {
      "optimize",
      model,
      "--device=cpu",
      "--kernels",
      kernels,
      "--budget=0s",
      "--out",
      bundle,
      "--cache",
      folder.resolve("plans"),
      "--json"
    };
    JsonNode report = json(latheIn(home, optimize));
    assertThat(report.get("selected").asText())
        .as("%s", report.get("reason"))
        .isEqualTo("cpu-kernels");
    assertThat(report.get("warnings").toString()).contains("idle.cu was not tried");
    Tutorial.assertRunsOnTrust(bundle, model, "chain.cpp", 1e-5);

    // A busy machine can fail a hit's probe of its latency, but never its opening.
    CommandResult again = latheIn(home, optimize);
    assertThat(json(again).get("selected").asText()).isEqualTo("cpu-kernels");
    assertThat(again.err()).contains("Checking the cached plan").doesNotContain("not Lathe's");
  }

  @Test
  void noTemplateIsDroppedInSilence() throws IOException {
    Path model = Tutorial.file("curve.onnx", folder);
    Path good = Tutorial.file("cpu/chain.cpp", folder);
    String text = Files.readString(good);
    Files.delete(good);
    Files.writeString(good.resolveSibling("typo.cpp"), text.replace("Value v[V]", "Valeu v[V]"));
    Files.writeString(
        good.resolveSibling("wrong.cpp"), text.replace("  io.store(v,", "  v[1]++, io.store(v,"));
    Files.writeString(
        good.resolveSibling("picky.cpp"), text.replace("@grid", "@require ROWS > 1\n// @grid"));
    lathe("ops", "--scaffold", "softmax", "--out", good.resolveSibling("rows.cpp")).succeeds();
    lathe("ops", "--scaffold", "softmax", "--out", good.resolveSibling("gpu.cu")).succeeds();

    String printed =
        lathe(
                "tune",
                model,
                "--device=cpu",
                "--kernels",
                good.getParent(),
                "--trials=3",
                "--budget=5m")
            .succeeds()
            .out();

    assertThat(printed.replaceAll("\\s+", " "))
        .contains(
            "typo.cpp failed in every trial",
            "typo.cpp:18:",
            "Valeu",
            "wrong.cpp failed in every trial",
            "where ONNX Runtime gives",
            "picky.cpp has no legal setting",
            "@require ROWS > 1",
            "rows.cpp matches nothing: the model has no softmax task, only elementwise",
            "gpu.cu was not tried: it is for the GPU",
            "No records were kept");
  }
}
