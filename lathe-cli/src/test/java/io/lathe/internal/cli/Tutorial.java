package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.util.Json;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The steps of the tutorial in docs/kernels.md that are the same on both devices. */
final class Tutorial {
  private Tutorial() {}

  /** Copies a file of examples/kernels into a folder. */
  static Path file(String name, Path folder) throws IOException {
    Path copy = folder.resolve(name);
    Files.createDirectories(copy.getParent());
    try (InputStream in = Tutorial.class.getResourceAsStream("/tutorial/" + name)) {
      Files.copy(in, copy);
    }
    return copy;
  }

  static JsonNode json(CommandResult outcome) throws IOException {
    return Json.parse(outcome.succeeds().out().getBytes(StandardCharsets.UTF_8), JsonNode.class);
  }

  /** Checks that a bundle names its user's kernel, runs only on trust, and then is right. */
  static void assertRunsOnTrust(Path bundle, Path file, String kernel, double tolerance) {
    Model model = Model.read(file);
    Map<String, Tensor> sample =
        Workload.seeded().mix().resolve(model, _ -> {}).getFirst().sample();
    Path in = bundle.resolveSibling("in.npz");
    Path out = bundle.resolveSibling("out.npz");
    TensorFiles.writeOutputs(in, sample, _ -> {});

    assertThat(Json.read(bundle.resolve("manifest.json"), JsonNode.class).get("user_kernels"))
        .extracting(JsonNode::asText)
        .containsExactly("templates/" + kernel);
    assertThat(bundle.resolve("report.html")).content().contains("runs your kernel " + kernel);
    lathe("run", bundle, "--input", in, "--output", out).fails(2, kernel, "--trust-kernels");
    assertThat(out).doesNotExist();
    assertThatThrownBy(() -> Bundle.open(bundle)).isInstanceOf(BadInputException.class);
    lathe("run", bundle, "--input", in, "--output", out, "--trust-kernels").succeeds();
    assertThat(out).exists();
    try (Plan plan = Bundle.openTrusted(bundle);
        Plan oracle = Reference.open(model);
        Tensors actual = plan.run(sample);
        Tensors expected = oracle.run(sample)) {
      expected.asMap().forEach((name, want) -> assertClose(actual.get(name), want, tolerance));
    }
  }

  private static void assertClose(Tensor actual, Tensor expected, double relativeL2) {
    double error = 0;
    double norm = 0;
    for (long i = 0; i < expected.shape().size(); i++) {
      error += Math.pow(actual.getDouble(i) - expected.getDouble(i), 2);
      norm += Math.pow(expected.getDouble(i), 2);
    }
    assertThat(Math.sqrt(error / norm)).isLessThan(relativeL2);
  }
}
