package io.lathe.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(300)
@QuickDecisions
class ToolkitTest {
  private static final String RELU = "{\"workload\": \"relu\"}";
  private static final Map<String, Tensor> SAMPLE =
      Map.of("x", Tensor.of(Shape.of(4), -1, 2, -3, 7654321));

  @TempDir Path dir;

  @Test
  void anAgentOptimizesAndReadsTheEvidence() throws IOException {
    AtomicBoolean strict = new AtomicBoolean();
    Toolkit.Builder host =
        host()
            .optimizer(
                each -> each.workers(false).maxP99(Duration.ofNanos(strict.get() ? 1 : 1L << 40)));
    Toolkit toolkit = host.build();
    JsonNode listed = call(toolkit, "list_workloads", "");
    assertThat(listed.at("/workloads/0/cases/0/share").asDouble()).isEqualTo(0.75);
    assertThat(listed.at("/workloads/0/has_report").asBoolean(true)).isFalse();
    assertThat(listed.toString()).contains("Drops what is negative").doesNotContain("7654321");
    assertThat(error(toolkit.invoke("get_report", RELU))).startsWith("no_report");

    JsonNode summary =
        call(
                toolkit,
                "optimize_workload",
                """
                {"workload": "relu", "objective": "lifecycle", "expected_calls": 1e3,
                 "budget_seconds": 0.5}""")
            .path("summary");
    assertThat(summary.at("/policy/objective").asText()).isEqualTo("lifecycle");
    assertThat(summary.at("/policy/budget_seconds").asDouble()).isEqualTo(0.5);
    assertThat(summary.path("from_earlier_process").asBoolean()).isFalse();
    assertThat(call(toolkit, "get_report", RELU).path("summary")).isEqualTo(summary);
    assertThat(report(toolkit, "text").path("text").asText()).contains("ort-default");
    assertThat(report(toolkit, "full").at("/report/expected_calls").asLong()).isEqualTo(1000);

    Toolkit restarted = host.build();
    assertThat(report(restarted, "summary").at("/summary/from_earlier_process").asBoolean())
        .isTrue();

    // A failure leaves its evidence, and the bundle that was there.
    strict.set(true);
    assertThat(error(restarted.invoke("optimize_workload", RELU))).startsWith("no_plan");
    assertThat(report(restarted, "summary").at("/summary/bundle").isNull()).isTrue();
    try (Plan plan = Bundle.open(Path.of(summary.path("bundle").asText()));
        Tensors out = plan.run(SAMPLE)) {
      assertThat(out.get("y").toFloats()).containsExactly(0, 2, 0, 7654321);
    }
    strict.set(false);
    assertThat(call(restarted, "optimize_workload", RELU).at("/summary/bundle"))
        .isEqualTo(summary.path("bundle"));
  }

  @Test
  void noArgumentIsFreeText() throws IOException {
    List<ToolSchema> tools = host().build().toolSchemas();
    assertThat(tools)
        .extracting(ToolSchema::name)
        .containsExactly("inspect_runtime", "list_workloads", "optimize_workload", "get_report");
    for (ToolSchema tool : tools) {
      JsonNode schema = parse(tool.inputSchema());
      assertThat(schema.path("additionalProperties").asBoolean(true)).isFalse();
      assertThat(schema.path("properties"))
          .allMatch(each -> !each.path("enum").isEmpty() || each.has("maximum"));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {}                                              | workload
          []                                              | object
          null                                            | object
          {"workload": "relu"                             | not JSON
          {"workload": "relu"} {}                         | not JSON
          {"workload": "relu", "workload": "relu"}        | Duplicate
          {"workload": 1e999999999}                       | exponent
          {"workload": [1e99999999999]}                   | exponent
          {"workload": "../relu"}                         | [relu]
          {"workload": "relu", "model": "other.onnx"}     | no argument 'model'
          {"workload": "relu", "device": "cuda"}          | [cpu]
          {"workload": "relu", "budget_seconds": 2.5}     | budget_seconds
          {"workload": "relu", "budget_seconds": 1e999}   | budget_seconds
          {"workload": "relu", "budget_seconds": -1}      | budget_seconds
          {"workload": "relu", "budget_seconds": "1"}     | budget_seconds
          {"workload": "relu", "expected_calls": 1.5}     | expected_calls
          {"workload": "relu", "expected_calls": 1e19}    | expected_calls
          {"workload": "relu", "objective": "lifecycle"}  | needs expected_calls
          """)
  void badArgumentsAreNamed(String arguments, String said) throws IOException {
    assertThat(error(host().build().invoke("optimize_workload", arguments)))
        .startsWith("invalid_arguments")
        .contains(said);
    assertThat(dir).isEmptyDirectory();
  }

  @Test
  void anUnknownToolIsToldTheOthers() throws IOException {
    assertThat(error(host().build().invoke("optimize", RELU)))
        .startsWith("unknown_tool")
        .contains("optimize_workload");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "..", "a/b", "a.b", "-a", "a\n", "RELU"})
  void theHostCannotRegisterAnUnfitName(String name) {
    assertThatThrownBy(() -> host().workload(name, "", relu(), Workload.seeded()))
        .isInstanceOf(BadInputException.class);
  }

  @Test
  void theHostsOwnFilesAreNotReplaced() throws IOException {
    Files.writeString(Files.createDirectory(dir.resolve("relu")).resolve("notes.txt"), "mine");
    assertThatThrownBy(host()::build).isInstanceOf(BadInputException.class);
  }

  @ParameterizedTest
  @CsvSource({"'', false", "Building, true", "Saving, false"})
  void oneRunsAtATimeUntilItIsCancelled(String step, boolean byClosing) throws Exception {
    Path cache = dir.resolve("cache");
    Toolkit toolkit = host().optimizer(each -> each.workers(false).cache(cache)).build();
    CountDownLatch reached = new CountDownLatch(1);
    Progress pause =
        new Progress() {
          @Override
          public void step(String work, int done, int total) {
            if (work.startsWith(step) && reached.getCount() > 0) {
              reached.countDown();
              try {
                Thread.sleep(Duration.ofMinutes(5));
              } catch (InterruptedException _) {
                // Swallowed, as a provider might.
              }
            }
          }
        };
    FutureTask<ToolResult> first =
        new FutureTask<>(() -> toolkit.invoke("optimize_workload", RELU, pause));
    Thread caller = Thread.ofPlatform().start(first);
    reached.await();
    assertThat(error(toolkit.invoke("optimize_workload", RELU))).startsWith("busy");
    assertThat(error(toolkit.invoke("inspect_runtime", ""))).startsWith("busy");
    assertThat(call(toolkit, "list_workloads", "{}").at("/workloads/0/optimizing").asBoolean())
        .isTrue();

    if (byClosing) {
      toolkit.close();
      assertThat(error(toolkit.invoke("optimize_workload", RELU))).startsWith("cancelled");
    } else {
      caller.interrupt();
    }
    assertThat(error(first.get())).startsWith("cancelled");
    assertThat(dir.resolve("relu")).doesNotExist();
    // Only a race that was run to its end may be cached.
    JsonNode next =
        call(
            byClosing
                ? host().optimizer(each -> each.workers(false).cache(cache)).build()
                : toolkit,
            "optimize_workload",
            RELU);
    assertThat(next.at("/summary/cache_hit").asBoolean()).isEqualTo(step.equals("Saving"));
  }

  private Toolkit.Builder host() {
    Workload workload =
        Workload.builder()
            .add("real", 3, SAMPLE)
            .addShapes("seeded", 1, Map.of("x", Shape.of(4)))
            .build();
    return Toolkit.builder(dir)
        .device(Device.CPU)
        .maxBudget(Duration.ofSeconds(2))
        .workload("relu", "Drops what is negative", relu(), workload);
  }

  private static Model relu() {
    GraphBuilder graph = new GraphBuilder(17);
    graph.input("x", TensorType.of(DataType.FLOAT32, Shape.of(4)));
    graph.add(new Node("relu", "", "Relu", List.of("x"), List.of("y"), Map.of()));
    return Model.of(ShapeInference.infer(graph.build("y")));
  }

  private static JsonNode report(Toolkit toolkit, String detail) throws IOException {
    return call(toolkit, "get_report", "{\"workload\":\"relu\",\"detail\":\"" + detail + "\"}");
  }

  /** Calls a tool, which must succeed and follow its output schema. */
  private static JsonNode call(Toolkit toolkit, String name, String arguments) throws IOException {
    ToolResult result = toolkit.invoke(name, arguments);
    assertThat(result.isError()).as(result.json()).isFalse();
    JsonNode answer = parse(result.json());
    ToolSchema tool =
        toolkit.toolSchemas().stream().filter(t -> t.name().equals(name)).findAny().orElseThrow();
    assertThat(Schemas.violations(tool.outputSchema(), answer)).isEmpty();
    return answer;
  }

  private static String error(ToolResult result) throws IOException {
    assertThat(result.isError()).as(result.json()).isTrue();
    JsonNode json = parse(result.json());
    return json.path("error").asText() + ": " + json.path("message").asText();
  }

  private static JsonNode parse(String json) throws IOException {
    return new ObjectMapper().readTree(json);
  }
}
