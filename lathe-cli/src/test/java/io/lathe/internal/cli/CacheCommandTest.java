package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.bundle.Bundle;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CacheCommandTest {
  @TempDir Path folder;

  private CommandResult optimize(String model, String out) {
    GraphBuilder graph = new GraphBuilder(17);
    Model.of(ShapeInference.infer(graph.build(graph.op("Neg", graph.input("x", 2)))))
        .write(folder.resolve(model));
    return lathe(
        "optimize",
        folder.resolve(model),
        "--device=cpu",
        "--budget=0s",
        "--quick",
        "--min-speedup=100",
        "--json",
        "--cache=" + folder,
        "--out=" + folder.resolve(out));
  }

  @Test
  void aSecondRunIsAHitWhoseBundleWorksOnceTheCacheIsCleared() throws IOException {
    assertThat(optimize("first.onnx", "cold").succeeds().out())
        .contains("\"cache_hit\" : false", "this is a quick decision");
    assertThat(lathe("cache", "list", "--cache", folder).succeeds().out())
        .containsPattern("[0-9a-f]{12} .* first.onnx +ort-")
        .contains("1 plan ");
    assertThat(lathe("cache", "list", "--json", "--cache", folder).succeeds().out())
        .containsPattern("provider ort-default.*onnxruntime=1\\.");

    CommandResult second = optimize("renamed.onnx", "warm").succeeds();
    assertThat(second.out()).as(second.err()).contains("\"cache_hit\" : true");
    assertThat(second.err()).contains("the plan is from the cache");

    assertThat(lathe("cache", "clear", "--cache", folder).succeeds().out()).contains("1 plan ");
    assertThat(folder.toFile().list())
        .containsExactlyInAnyOrder("first.onnx", "renamed.onnx", "cold", "warm");
    assertThat(Files.readString(folder.resolve("warm/report.json"))).isEqualTo(second.out());
    try (Plan plan = Bundle.open(folder.resolve("warm"))) {
      assertThat(plan.run(Map.of("x", Tensor.of(Shape.of(2), 3, -4))).get("Neg_0_out").toFloats())
          .containsExactly(-3, 4);
    }
  }

  @Test
  void aMissingCacheIsEmptyAndAFileIsNone() throws IOException {
    Path missing = folder.resolve("missing");
    assertThat(lathe("cache", "list", "--cache", missing).succeeds().out()).contains("0 plans");
    lathe("cache", "clear", "--cache", missing).succeeds();
    assertThat(missing).doesNotExist();
    lathe("cache", "clear", "--cache", Files.createFile(missing)).fails(2, "is not a folder");
    lathe("cache", "purge", "--cache", folder).fails(2, "purge");
  }
}
