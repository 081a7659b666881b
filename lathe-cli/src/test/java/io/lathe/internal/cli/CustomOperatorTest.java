package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.error.NoPlanException;
import io.lathe.internal.kernel.GateOperator;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.cpu.CpuProvider;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A model that ONNX Runtime cannot run, from the user's side. */
class CustomOperatorTest {
  @TempDir Path folder;
  private Path model;
  private Path kernel;
  private Path x;
  private Path y;

  @BeforeEach
  void writeFiles() throws IOException {
    model = folder.resolve("gate.onnx");
    GateOperator.model().write(model);
    kernel =
        Files.writeString(folder.resolve("gate.cpp"), GateOperator.template("gate.cpp").text());
    x = folder.resolve("x.npz");
    y = folder.resolve("y.npy");
    TensorFiles.writeOutputs(x, GateOperator.sample(4).inputs(), _ -> {});
    TensorFiles.writeOutputs(y, GateOperator.sample(4).expected(), _ -> {});
  }

  private CommandResult optimize(Object... more) {
    return lathe(
        Stream.concat(
                Stream.of("optimize", model, "--out", folder.resolve("bundle"), "--budget=0s"),
                Stream.of(more))
            .toArray());
  }

  private static void needsACompiler() {
    assumeTrue(
        !"none".equals(new CpuProvider().fingerprint().get("compiler")),
        "there is no C++ compiler");
  }

  @Test
  void saysWhatIsMissing() {
    optimize("--input", x, "--expected", y)
        .fails(2, "no template defines", "@defines com.example.Gate(", "--kernels");
    optimize("--kernels", kernel, "--input", x).fails(2, "com.example.Gate", "--expected");
    optimize("--kernels", kernel, "--expected", y).fails(2, "--expected goes with --input");
    optimize("--kernels", kernel, "--input", x, "--expected", x)
        .fails(2, "sample outputs", "no output 'in0'");
    optimize("--kernels", kernel, "--input", x, "--expected", y, "--device=cuda")
        .fails(2, "for the GPU");
    assertThat(folder.resolve("bundle")).doesNotExist();
  }

  @Test
  @Tag("gxx")
  void rejectsAWrongKernel() throws IOException {
    needsACompiler();
    Files.writeString(kernel, Files.readString(kernel).replace("ALPHA * b", "b"));
    CommandResult outcome =
        optimize("--kernels", kernel, "--input", x, "--expected", y, "--in-process");
    assertThat(outcome.status()).as(outcome.err()).isEqualTo(3);
    assertThat(outcome.err()).contains("cpu-kernels: on input 1");
    assertThat(folder.resolve("bundle/manifest.json")).doesNotExist();
  }

  @Test
  @Tag("gxx")
  void aRightKernelGivesABundleThatRunsNewShapes() throws IOException {
    needsACompiler();
    Path bundle = folder.resolve("bundle");
    JsonNode report =
        Tutorial.json(optimize("--kernels", kernel, "--input", x, "--expected", y, "--json"));
    assertThat(report.get("candidates"))
        .extracting(row -> row.get("name").asText())
        .containsExactly("cpu-kernels");
    assertThat(report.get("workload").get(0).get("sample_outputs").asBoolean()).isTrue();
    assertThat(report.get("warnings").toString()).contains("one sample only");
    assertThat(bundle.resolve("report.html"))
        .content()
        .contains("sample outputs")
        .doesNotContain("The reference is ONNX Runtime");
    assertThatThrownBy(() -> Bundle.open(bundle)).hasMessageContaining("openTrusted");
    try (Plan plan = Bundle.openTrusted(bundle)) {
      for (ModelCase call : List.of(GateOperator.sample(4), GateOperator.sample(9))) {
        ModelCase.assertAgrees(
            "gate", plan.run(call.inputs()).asMap(), call.expected(), Style.PLAIN);
      }
    }
    lathe("verify", bundle).fails(2, "--trust-kernels");
    assertThat(lathe("verify", bundle, "--trust-kernels").succeeds().out()).contains("passes");
    lathe("profile", bundle).fails(2, "--trust-kernels");
    assertThat(
            lathe("profile", bundle, "--trust-kernels", "--time=0s", "--no-roofline")
                .succeeds()
                .out())
        .contains("cpu-kernels", "UserKernel", "Gate");
    assertThat(lathe("ops", model, "--kernels", kernel, "--input", x).succeeds().out())
        .contains("Gate+Relu", "user:gate");
  }

  @Test
  @Tag("gxx")
  void aCachedPlanIsNotTakenForOtherSampleOutputs() {
    needsACompiler();
    Optimizer optimizer =
        Optimizer.builder()
            .kernels(kernel)
            .workers(false)
            .budget(Duration.ZERO)
            .cache(folder.resolve("cache"))
            .build();
    ModelCase call = GateOperator.sample(4);
    try (Decision decision =
        optimizer.optimize(Model.read(model), Workload.of(call.inputs(), call.expected()))) {
      ModelCase.assertAgrees(
          "gate", decision.plan().run(call.inputs()).asMap(), call.expected(), Style.PLAIN);
    }
    Map<String, Tensor> other = call.with(Map.of("in0", new Net(99).noise(1, 0, 4, 8))).expected();
    assertThatThrownBy(
            () -> optimizer.optimize(Model.read(model), Workload.of(call.inputs(), other)))
        .isInstanceOf(NoPlanException.class);
  }

  @Test
  @Tag("gxx")
  @Tag("python")
  void optimizesAPyTorchExport() throws Exception {
    needsACompiler();
    Path script =
        Files.writeString(
            folder.resolve("export.py"), Resources.text(GateOperator.class, "custom/export.py"));
    String python = System.getenv("LATHE_PYTHON");
    assumeTrue(python != null && !python.isEmpty(), "LATHE_PYTHON is not set");
    Process export =
        new ProcessBuilder(python, script.toString(), folder.toString())
            .redirectErrorStream(true)
            .start();
    String said = new String(export.getInputStream().readAllBytes(), UTF_8);
    assertThat(export.waitFor()).as(said).isZero();
    JsonNode report =
        Tutorial.json(
            optimize(
                "--kernels",
                kernel,
                "--workload",
                folder.resolve("workload.yaml"),
                "--in-process",
                "--json"));
    assertThat(report.get("selected").asText()).isEqualTo("cpu-kernels");
    assertThat(report.get("workload")).hasSize(2);
    assertThat(report.get("warnings").toString())
        .doesNotContain("one sample", "second valid input");
  }
}
