package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.report.ReportSchema;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.quantize.Quantized;
import io.lathe.quantize.Quantizer;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class QuantizeCommandTest {
  private static final int WIDTH = 32;

  @TempDir Path folder;
  private final Random random = new Random(3);
  private Path model;
  private Path samples;
  private Path out;

  /** Three products. The second subtracts a large offset again, which INT8 cannot do closely. */
  @BeforeEach
  void writeModelAndSamples() {
    GraphBuilder graph = new GraphBuilder(17);
    String x =
        graph.input(
            "x",
            TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"), new Dim.Fixed(WIDTH))));
    String first = graph.op("MatMul", x, graph.constant(noise(WIDTH, WIDTH)));
    Tensor weights = noise(WIDTH, WIDTH);
    float[] centred = weights.toFloats();
    for (int i = 0; i < WIDTH * WIDTH / 2; i++) {
      centred[i + WIDTH * WIDTH / 2] = -centred[i];
    }
    String raised =
        graph.op("Add", graph.op("Abs", first), graph.constant(Tensor.of(Shape.of(), 1000)));
    List<String> operands = List.of(raised, graph.constant(Tensor.of(weights.shape(), centred)));
    graph.add(new Node("touchy", "", "MatMul", operands, List.of("middle"), Map.of()));
    String last =
        graph.op("MatMul", graph.op("Abs", "middle"), graph.constant(noise(WIDTH, WIDTH)));
    model = folder.resolve("model.onnx");
    samples = folder.resolve("samples.npy");
    out = folder.resolve("out.onnx");
    Model.of(ShapeInference.infer(graph.build(last))).write(model);
    Npy.write(samples, noise(64, WIDTH));
  }

  private Tensor noise(int rows, int columns) {
    float[] values = new float[rows * columns];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return Tensor.of(Shape.of(rows, columns), values);
  }

  private double error(Plan plan) {
    Map<String, Tensor> fresh = Map.of("x", noise(8, WIDTH));
    try (plan;
        Plan reference = Reference.open(Model.read(model))) {
      return Parity.compare(reference.run(fresh).asMap(), plan.run(fresh).asMap(), Precision.INT8)
          .relativeL2();
    }
  }

  @Test
  void keepsOnlyTheSensitiveLayerWide() {
    for (String method : List.of("static", "dynamic")) {
      CommandResult outcome =
          lathe("quantize", model, "--calibration", samples, "--method", method, "--out", out);

      assertThat(outcome.succeeds().out())
          .containsSubsequence("touchy", "3 of 3", "2 of 3", "on 48 calls", "16 held-out calls");
      assertThat(error(Reference.open(Model.read(out)))).isBetween(1e-3, 0.1);
    }
  }

  @Test
  void writesNothingIfTheBudgetCannotBeMet() {
    CommandResult outcome =
        lathe("quantize", model, "--calibration", samples, "--min-cosine", "1", "--out", out);

    assertThat(outcome.status()).isEqualTo(3);
    assertThat(outcome.err()).contains("budget cannot be met", "cosine");
    assertThat(out).doesNotExist();
  }

  @Test
  void saysWhenItHadNoRealInputs() {
    CommandResult outcome =
        lathe("quantize", model, "--method", "weights-int8", "--out", out, "--json").succeeds();

    assertThat(outcome.err()).contains("made-up inputs");
    assertThat(outcome.out()).containsPattern("\"seeded\" ?: true");
  }

  @Test
  void namesTheFault() throws IOException {
    Path wrong = folder.resolve("wrong.npy");
    Npy.write(wrong, noise(4, 5));
    Path empty = Files.createDirectory(folder.resolve("empty"));
    Path holed = folder.resolve("holed.npy");
    float[] values = noise(4, WIDTH).toFloats();
    values[2 * WIDTH + 1] = Float.NaN;
    Npy.write(holed, Tensor.of(Shape.of(4, WIDTH), values));
    Map<List<Object>, String> faults =
        Map.of(
            List.of("--calibration", holed, "--method", "static"), "x[2] has a NaN",
            List.of("--method", "static"), "needs real inputs",
            List.of("--method", "int3"), "must be one of static, dynamic",
            List.of("--calibration", wrong), "wrong.npy",
            List.of("--calibration", empty), "holds no samples",
            List.of("--calibration", samples, "--validation", samples, "--ranges", "mse"),
                "needs real inputs",
            List.of("--percentile", "101"), "at most 100",
            List.of("--method", "dynamic", "--ranges", "mse"), "for --method static",
            List.of("--max-error", "NaN"), "finite number");
    faults.forEach(
        (options, message) -> {
          CommandResult outcome =
              lathe(
                  Stream.concat(Stream.of("quantize", model, "--out", out), options.stream())
                      .toArray());
          assertThat(outcome.err()).contains(message);
          assertThat(outcome.status()).isEqualTo(2);
        });
    assertThat(out).doesNotExist();
  }

  @Test
  void takesTheFileThatNumericsScores() {
    Path labelled = folder.resolve("labelled.npz");
    Npz.write(
        labelled,
        Map.of("x", noise(8, WIDTH), "labels", Tensor.zeros(DataType.INT64, Shape.of(8))));

    CommandResult outcome =
        lathe("quantize", model, "--calibration", labelled, "--out", out).succeeds();

    assertThat(outcome.err()).contains("labels", "not used");
    assertThat(outcome.out()).contains("on 6 calls");
  }

  @Test
  void refusesAnAgreementThatCouldNotFail() {
    GraphBuilder graph = new GraphBuilder(17);
    String score = graph.op("MatMul", graph.input("x", 3, WIDTH), graph.constant(noise(WIDTH, 1)));
    Model.of(ShapeInference.infer(graph.build(score))).write(model);

    CommandResult outcome =
        lathe("quantize", model, "--calibration", samples, "--min-agreement=1", "--out", out);

    assertThat(outcome.status()).isEqualTo(2);
    assertThat(outcome.err()).contains("the last 1 of 64 samples", "could not fail");
  }

  @Test
  void aModelThatArrivesQuantizedIsToldOfItsLimits() throws IOException {
    lathe("quantize", model, "--calibration", samples, "--max-error=99", "--out", out).succeeds();
    Path bundle = folder.resolve("bundle");

    CommandResult outcome =
        lathe(
            "optimize",
            out,
            "--input",
            samples,
            "--out",
            bundle,
            "--device=cpu",
            "--budget=0",
            "--in-process");

    assertThat(outcome.succeeds().err()).contains("the model is quantized", "in FP32");
    assertThat(outcome.out()).containsPattern("ort-default +valid");
    JsonNode report = new ObjectMapper().readTree(bundle.resolve("report.json").toFile());
    assertThat(report.at("/policy/leeway/moves/0/relative_l2").asDouble()).isPositive();
    assertThat(ReportSchema.violations(report)).isEmpty();
    assertThat(bundle.resolve("report.html")).content().contains("rounding alone moves");
  }

  @Test
  void anEvaluatorIsABudget() {
    Model original = Model.read(model);
    Map<String, Tensor> call = Map.of("x", noise(8, WIDTH));
    try (Plan reference = Reference.open(original);
        Tensors wanted = reference.run(call)) {
      ToDoubleFunction<Plan> score =
          plan ->
              -Parity.compare(wanted.asMap(), plan.run(call).asMap(), Precision.INT8).relativeL2();

      Quantized result =
          Quantizer.builder().evaluator(score, 0.1).build().quantize(original, List.of());

      assertThat(result.summary().layers())
          .filteredOn(layer -> !layer.quantized())
          .extracting(Quantized.Layer::name)
          .containsExactly("touchy");
      assertThatThrownBy(
              () -> Quantizer.builder().evaluator(score, 0).build().quantize(original, List.of()))
          .isInstanceOf(NoPlanException.class)
          .hasMessageContaining("score falls");
    }
  }

  @Test
  void lossyPlansCompeteOnlyWhenAllowed() {
    List<Object> optimize =
        List.of(
            "optimize",
            model,
            "--out",
            folder.resolve("bundle"),
            "--device=cpu",
            "--budget=0",
            "--in-process");
    List<Object> allow =
        List.of("--allow", "int8,fp8", "--calibration", samples, "--max-error", "0.08");

    CommandResult exact = lathe(optimize.toArray()).succeeds();
    CommandResult lossy =
        lathe(Stream.concat(optimize.stream(), allow.stream()).toArray()).succeeds();

    assertThat(exact.out()).doesNotContain("ort-int", "Lossy");
    assertThat(lossy.out())
        .containsPattern("ort-int8-static +valid")
        .containsPattern("ort-int8-dynamic +valid")
        .contains("held to a relative L2 error of 0.08", "ort-int8-static quantized 2 of 3")
        .doesNotContain("ort-int4");
    assertThat(lossy.err()).contains("no provider offers fp8");
  }
}
