package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.ReportSchema;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.policy.Objective;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class WorkloadOptionTest {
  private static final Tensor ROW = Tensor.of(Shape.of(1, 2), 1, -2);

  @TempDir Path temp;
  private Path model;

  @BeforeEach
  void writeAModelWithAnOpenBatch() {
    GraphBuilder graph = new GraphBuilder(17);
    List<Dim> dims = List.of(new Dim.Symbol("batch"), new Dim.Fixed(2));
    String x = graph.input("x", new TensorType(DataType.FLOAT32, Optional.of(dims)));
    model = temp.resolve("model.onnx");
    Model.of(ShapeInference.infer(graph.build(graph.op("Tanh", x)))).write(model);
  }

  private CommandResult optimize(String workload, String option) throws IOException {
    Path file = Files.writeString(temp.resolve("w.yaml"), workload);
    return lathe(
        "optimize",
        model,
        "--workload",
        file,
        "--out",
        temp.resolve("out"),
        "--device=cpu",
        "--budget=0",
        option);
  }

  private static void isOfServing(String json) throws IOException {
    JsonNode report = new ObjectMapper().readTree(json);
    assertThat(report.get("workload_name").asText()).isEqualTo("serving");
    assertThat(report.get("expected_calls").asLong()).isEqualTo(10_000);
    assertThat(report.at("/policy/objective").asText()).isEqualTo("lifecycle");
    assertThat(report.get("workload").findValuesAsText("weight")).containsExactly("80.0", "20.0");
    assertThat(report.get("workload").findValuesAsText("x"))
        .containsExactly("float32[1,2]", "float32[8,2]");
    assertThat(report.get("candidates"))
        .isNotEmpty()
        .filteredOn(row -> row.get("status").asText().equals("valid"))
        .isNotEmpty()
        .allSatisfy(
            row -> {
              assertThat(row.get("cases").findValuesAsText("name")).containsExactly("01", "b8");
              assertThat(row.get("parity").findValuesAsText("case")).containsOnly("01", "b8");
            });
  }

  @Test
  void fromAFile() throws IOException {
    Npy.write(temp.resolve("b1.npy"), ROW);
    String workload =
        """
        name: serving
        expected_calls: 10_000
        objective: lifecycle
        cases:
          - {name: 01, weight: 80%, inputs: b1.npy}
          - {name: b8, weight: 20%, shapes: {x: 8x2}}
        """;
    isOfServing(optimize(workload, "--json").succeeds().out());
  }

  @Test
  void fromJava() throws IOException {
    Workload workload =
        Workload.builder()
            .name("serving")
            .expectedCalls(10_000)
            .add("01", 80, Map.of("x", ROW))
            .addShapes("b8", 20, Map.of("x", Shape.of(8, 2)))
            .build();
    Optimizer optimizer =
        Optimizer.builder()
            .objective(Objective.LIFECYCLE)
            .device(Device.CPU)
            .budget(Duration.ZERO)
            .build();
    try (Decision decision = optimizer.optimize(Model.read(model), workload)) {
      isOfServing(decision.reportJson());
    }
  }

  @Test
  void withNoPlanTheStatusIsThreeAndTheReportIsWritten() throws IOException {
    Path out = temp.resolve("out");
    optimize("cases: [{}]\nlimits: {first_call: 0.001us, setup: 1s}", "--max-setup=1h")
        .fails(3, "is over the limit of 0.000001 ms", "report.html");
    assertThat(out.toFile().list()).containsExactlyInAnyOrder("report.json", "report.html");
    JsonNode report = new ObjectMapper().readTree(out.resolve("report.json").toFile());
    assertThat(ReportSchema.violations(report)).isEmpty();
    assertThat(report.get("selected").isNull()).isTrue();
    assertThat(report.at("/policy/limits/setup_seconds").asDouble()).isEqualTo(3600);
  }

  @Test
  void aGoalThatMakesNoSenseEndsWithStatusTwo() throws IOException {
    optimize("cases: [{}]", "--objective=lifecycle").fails(2, "--expected-calls");
    optimize("cases: [{}]", "--objective=best").fails(2, "--objective", "mean, p99 or lifecycle");
    optimize("cases: [{}]", "--expected-calls=0").fails(2, "--expected-calls", "whole number");
    optimize("cases: [{}]", "--min-speedup=0.9").fails(2, "from 1 up");
    optimize("cases: [{}]", "--max-p99=5").fails(2, "--max-p99", "with its unit");
    optimize("cases: [{}]", "--max-memory=0MB").fails(2, "memory must be above 0");
    assertThat(temp.resolve("out")).doesNotExist();
  }

  @Test
  void aFaultEndsWithStatusTwoAndWritesNothing() throws IOException {
    Npz.write(temp.resolve("none.npz"), Map.of());
    optimize("cases:\n- wieght: 1", "--json").fails(2, "line 2", "'wieght'", "'weight'");
    optimize("cases: [{}, {name: b, shapes: {x: 8x3}}]", "--json").fails(2, "in case 'b'");
    optimize("cases: [{}, {name: b, inputs: none.npz}]", "--json").fails(2, "in case 'b'");
    optimize("cases: [{}]", "--shape=x=1x2").fails(2, "only one of");
    assertThat(temp.resolve("out")).doesNotExist();
  }

  private CommandResult optimizeFor(String shape, Object... more) {
    List<Object> words = new ArrayList<>(List.of("optimize", model, "--shape", shape));
    words.addAll(List.of("--out", temp.resolve("out"), "--device=cpu", "--budget=0"));
    words.addAll(List.of(more));
    return lathe(words.toArray());
  }

  @Test
  void aRangeReachesTheWorkersAndTheReport() throws IOException {
    Npz.write(temp.resolve("x.npz"), Map.of("x", ROW));
    assertThat(optimizeFor("x=1..64x2", "--input", temp.resolve("x.npz")).out())
        .contains("x = float32[1..64,2]");
    Report report = ReportFile.read(temp.resolve("out")).report();
    assertThat(report.workload().getFirst().generated()).isFalse();
    assertThat(report.candidates())
        .filteredOn(row -> row.name().equals("ort-tuned"))
        .singleElement()
        .satisfies(
            row -> {
              assertThat(row.status()).isEqualTo(Report.Status.VALID);
              // A session for the typical shape would show that no spread arrived.
              assertThat(row.configuration()).containsKey("session");
            });
  }

  @Test
  void aBadRangeIsNamed() {
    optimizeFor("x=9..1x2").fails(2, "write 1..9");
    optimizeFor("x=1..9x1..2").fails(2, "the model fixes it at 2");
    lathe("rewrite", model, "--shape", "x=1..9x2", "--out", temp.resolve("r.onnx"))
        .fails(2, "takes one shape for 'x'");
  }

  @Test
  void aRangeThatTheModelDoesNotTakeThroughoutIsNamed() {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    String pairs = graph.op("Reshape", x, graph.constant(Tensor.ofLongs(Shape.of(2), -1, 2)));
    Model.of(ShapeInference.infer(graph.build(pairs))).write(model);
    optimizeFor("x=2..62", "--in-process")
        .fails(2, "within the ranges: narrow them, or give a step");
  }
}
