package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static io.lathe.internal.cli.CommandResult.latheIn;
import static io.lathe.internal.cli.Tutorial.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code ops}, {@code tune} and the kernel options do without a GPU or a compiler. */
class AssistantCommandsTest {
  @TempDir Path folder;
  private Path model;

  @BeforeEach
  void writeTheModel() {
    model = folder.resolve("demo.onnx");
    DemoModel.create().write(model);
  }

  @Test
  void cudaTasksAreListedShownAndScaffoldedWithoutAGpu() throws Exception {
    Path product = Tutorial.file("propagate.onnx", folder);
    JsonNode ops =
        json(
            CommandResult.java(
                folder, Main.class.getName(), "ops", product, "--device=cuda", "--json"));
    JsonNode task = ops.at("/tasks/0");
    String id = task.get("id").asText();

    assertThat(ops.get("not_timed").isTextual()).isTrue();
    assertThat(task.get("micros").isNull()).isTrue();
    assertThat(task.get("key").asText()).startsWith(id);
    assertThat(task.get("count").asInt()).isEqualTo(10);
    assertThat(task.get("flops").asLong()).isEqualTo(8L * 512 * 512 * (2 * 512 + 2));
    assertThat(task.get("bytes").asLong()).isEqualTo(8L * 512 * 512 * (4 + 2 + 2));
    assertThat(task.at("/constants/DEPTH").asInt()).isEqualTo(512);
    assertThat(lathe("ops", product, id.substring(0, 4), "--device=cuda").succeeds().out())
        .containsSubsequence(
            "Task " + id,
            "epilogue = tanh(result * 0.044)",
            "for (int k = 0; k < 512; k++) sum += left[batch][m][k] * right[batch][k][n];",
            "struct Io",
            "__global__");
    lathe("ops", product, "--scaffold", id, "--device=cuda", "--out", folder.resolve("a/b"))
        .succeeds();
    assertThat(folder.resolve("a/b/batched_product.cu"))
        .content()
        .contains("@matches batched_product");
  }

  @Test
  void nodesThatFallBackAreListedWithTheirReasons() throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, Shape.of(2, 3)));
    Path file = folder.resolve("text.onnx");
    String text = graph.op("Cast", Map.of("to", new Attribute.Int(DataType.STRING.onnxCode())), x);
    Model.of(ShapeInference.infer(graph.build(text))).write(file);

    JsonNode fallback = json(lathe("ops", file, "--device=cuda", "--json")).get("fallback");

    assertThat(fallback).hasSize(1);
    assertThat(fallback.get(0).fieldNames()).toIterable().containsExactly("node", "op", "reason");
    assertThat(fallback.at("/0/op").asText()).isEqualTo("Cast");
    assertThat(fallback.at("/0/reason").asText()).contains("string");
    assertThat(lathe("ops", file, "--device=cuda").succeeds().out())
        .contains("1 node would fall back", fallback.at("/0/node").asText(), "string");
    assertThat(json(lathe("ops", file, "--device=cpu", "--json")).get("fallback")).isEmpty();
  }

  @Test
  void sharesFollowTheWorkloadsWeights() throws IOException {
    Path workload =
        Files.writeString(
            folder.resolve("w.yaml"),
            """
            cases:
              - {name: one, weight: 1, shapes: {image: [1, 3, 128, 128]}}
              - {name: two, weight: 0, shapes: {image: [2, 3, 128, 128]}}
            """);

    JsonNode ops = json(lathe("ops", model, "--device=cpu", "--workload", workload, "--json"));

    double sum = 0;
    for (JsonNode task : ops.get("tasks")) {
      assertThat(task.get("micros").isNumber()).as("%s", task).isTrue();
      if (task.get("output").asText().contains("[2,")) {
        assertThat(task.get("share").asDouble()).isZero();
      }
      sum += task.get("share").asDouble();
    }
    assertThat(sum).isBetween(0.999, 1.001);
    assertThat(ops.get("tasks").findValuesAsText("output")).anyMatch(type -> type.contains("[2,"));
    assertThat(ops.get("heaviest").get(0)).isEqualTo(ops.at("/tasks/0/id"));
  }

  @Test
  void theTableFitsATerminal() {
    String table = lathe("ops", model, "--device=cpu").succeeds().out();

    assertThat(table).contains("Conv", "roof", "onnxruntime", "would cover", "convolution");
    assertThat(table.lines()).allMatch(line -> line.length() <= 100);
  }

  @Test
  void aScaffoldNeverReplacesAFile() throws IOException {
    Path mine = Files.writeString(folder.resolve("softmax.cpp"), "mine");

    lathe("ops", "--scaffold=softmax", "--out", mine).fails(2, "exists already");
    lathe("ops", "--scaffold=softmax", "--device=cpu", "--out", folder).fails(2, "exists already");
    lathe("ops", "--scaffold=softmax", "--device=cuda", "--out", folder.resolve("x.cpp"))
        .fails(2, "softmax.cu");
    lathe("ops", "--scaffold=softmax", "--device=cpu", "--out", folder.resolve("x.txt"))
        .fails(2, "softmax.cpp");
    assertThat(mine).hasContent("mine");
    assertThat(folder.toFile().list()).containsOnly("demo.onnx", "softmax.cpp");
  }

  @Test
  void aBadHeaderStopsEveryCommandBeforeAnyWork() throws IOException {
    Path kernel = Files.writeString(folder.resolve("k.cu"), "// @matches softmax\n// @nob A 1\n");
    Path absent = folder.resolve("absent.onnx");

    lathe("optimize", absent, "--kernels", folder, "--out", folder.resolve("out"))
        .fails(2, "k.cu:2:", "@nob");
    lathe("tune", absent, "--kernels", kernel).fails(2, "k.cu:2:");
    lathe("ops", absent, "--kernels", kernel).fails(2, "k.cu:2:");
  }

  @Test
  void misuseIsNamed() {
    lathe("ops").fails(2, "give a MODEL");
    lathe("ops", model, "1", "--device=cpu").fails(2, "there is no task '1'");
    lathe("ops", model, "--out", folder).fails(2, "--out is for --scaffold");
    lathe("ops", "--scaffold", "abcdef0").fails(2, "give its MODEL too", "softmax");
    lathe("tune").fails(2, "give a MODEL");
    lathe("tune", model, "--strategy=best").fails(2, "no strategy 'best'", "exhaustive");
    lathe("tune", model, "--trials=0").fails(2, "at least 1 trial");
    lathe("tune", model, "--records", folder).fails(2, "is a folder");
    lathe("tune", model, "--records", folder.resolve("r"), "--no-records").fails(2, "not both");
    lathe("tune", model, "--device=cpu").fails(2, "nothing to tune", "--kernels");
    lathe("tune", "--merge", model, "--no-records").fails(2, "--merge needs a file");
  }

  @Test
  void mergingAFileThatHoldsNoRecordsChangesNothing() throws IOException {
    Map<String, String> environment =
        Map.of("LATHE_RECORDS", folder.resolve("mine.jsonl").toString());
    Path empty = Files.createFile(folder.resolve("empty.jsonl"));

    latheIn(environment, "tune", "--merge", empty, model).fails(2, "holds no tuning records");
    assertThat(folder.resolve("mine.jsonl")).doesNotExist();
    assertThat(latheIn(environment, "tune", "--merge", empty).succeeds().out())
        .contains("Added 0 trials", "mine.jsonl");
  }

  @Test
  void recordsAreInTheUsersCache() {
    KernelOptions options = new KernelOptions();

    assertThat(options.records(Map.of("HOME", "/h", "XDG_CACHE_HOME", "/x")))
        .contains(Path.of("/x/lathe/records.jsonl"));
    assertThat(options.records(Map.of("HOME", "/h", "XDG_CACHE_HOME", "relative")))
        .contains(Path.of("/h/.cache/lathe/records.jsonl"));
    options.none = true;
    assertThat(options.records(Map.of("HOME", "/h"))).isEqualTo(Optional.empty());
  }
}
