package io.lathe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.model.Model;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Approximation;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NumericsTest {
  private final Random random = new Random(7);

  private static Tensor filled(Shape shape, IntToDoubleFunction value) {
    float[] values = new float[(int) shape.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) value.applyAsDouble(i);
    }
    return Tensor.of(shape, values);
  }

  private Tensor normal(long... dims) {
    return filled(Shape.of(dims), _ -> random.nextGaussian());
  }

  private static Tensor scalar(float value) {
    return Tensor.of(Shape.of(), value);
  }

  private static Map<String, Attribute> with(String key, long value) {
    return Map.of(key, new Attribute.Int(value));
  }

  private static String rows(GraphBuilder graph, long width) {
    return graph.input(
        "x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"), new Dim.Fixed(width))));
  }

  private static Model model(GraphBuilder graph, String... outputs) {
    return Model.of(ShapeInference.infer(graph.build(outputs)));
  }

  private static Numerics on(Model model, Tensor x, Mode... modes) {
    return Numerics.of(model).modes(modes).workload(Workload.of(Map.of("x", x)));
  }

  private static List<Cell> cells(NumericsReport report, Mode mode) {
    return List.copyOf(report.column(mode).layers().values());
  }

  private static Deviation atOutput(NumericsReport report, Mode mode) {
    return report.column(mode).outputs().values().iterator().next();
  }

  @Test
  void aSimulationGivesTheBitsOfTheSameGraphWithCasts() {
    Tensor x = normal(5, 16);
    Tensor weights = normal(16, 16);
    for (Mode mode : List.of(Mode.FP16, Mode.BF16)) {
      List<Model> models = new ArrayList<>();
      for (boolean cast : List.of(false, true)) {
        GraphBuilder g = new GraphBuilder(17);
        int code = (mode == Mode.FP16 ? DataType.FLOAT16 : DataType.BFLOAT16).onnxCode();
        UnaryOperator<String> r =
            v -> cast ? g.op("Cast", with("to", 1), g.op("Cast", with("to", code), v)) : v;
        String in = r.apply(rows(g, 16));
        String hidden = r.apply(g.op("MatMul", in, r.apply(g.constant(weights))));
        models.add(model(g, r.apply(g.op("Add", r.apply(g.op("Tanh", hidden)), in))));
      }
      List<float[]> outputs = new ArrayList<>();
      on(models.getFirst(), normal(2, 16), mode)
          .reference(mode)
          .evaluator(
              plan -> {
                outputs.add(plan.run(Map.of("x", x)).asMap().firstEntry().getValue().toFloats());
                return Map.of();
              })
          .compare();
      try (Plan casts = Reference.open(models.getLast())) {
        assertThat(outputs)
            .containsExactly(casts.run(Map.of("x", x)).asMap().firstEntry().getValue().toFloats());
      }
    }
  }

  /** Small integers times a power of two are exact, if the power changes only between blocks. */
  private Tensor exactInBlocks(Shape shape, IntUnaryOperator block) {
    return filled(
        shape, i -> Math.scalb((double) random.nextInt(64, 128), block.applyAsInt(i) * 7 % 31));
  }

  private void assertBlocks(String op, Map<String, Attribute> attributes, Tensor x, Tensor w) {
    GraphBuilder g = new GraphBuilder(17);
    Model model = model(g, g.op(op, attributes, g.input("x", x.type()), g.constant(w)));
    assertThat(cells(on(model, x, Mode.BFP).compare(), Mode.BFP).getFirst().own().noise())
        .as(op + attributes)
        .isZero();
    assertThat(atOutput(on(model, x, Mode.BFP).blocks(7, 64).compare(), Mode.BFP).sqnr())
        .isBetween(25.0, 70.0);
  }

  @Test
  void blocksRunAlongTheReductionAxisOfEachProduct() {
    Tensor byRow = exactInBlocks(Shape.of(4, 4), i -> i / 4);
    Tensor byColumn = exactInBlocks(Shape.of(4, 4), i -> i % 4);
    assertBlocks("MatMul", Map.of(), byRow, byColumn);
    assertBlocks(
        "MatMul",
        Map.of(),
        exactInBlocks(Shape.of(2, 128), i -> i / 64),
        exactInBlocks(Shape.of(128), i -> i / 64));
    assertBlocks("Gemm", with("transB", 1), byRow, byRow);
    assertBlocks("Gemm", with("transA", 1), byColumn, byColumn);
    // Two groups of three channels, and four positions.
    Tensor image = exactInBlocks(Shape.of(2, 6, 4), i -> i / 12 * 4 + i % 4);
    assertBlocks(
        "Conv", with("group", 2), image, exactInBlocks(Shape.of(4, 3, 2), i -> i / 6 * 2 + i % 2));
    assertBlocks(
        "ConvTranspose",
        with("group", 2),
        image,
        exactInBlocks(Shape.of(6, 2, 2), i -> i / 12 * 4 + i % 4));
  }

  @Test
  void oneValueIsRoundedApartAsEachOperand() {
    GraphBuilder g = new GraphBuilder(17);
    String x = g.input("x", 2, 2);
    Tensor square = Tensor.of(Shape.of(2, 2), 1024, 1024, 1, 1);
    NumericsReport report = on(model(g, g.op("MatMul", x, x)), square, Mode.BFP).compare();
    // By columns the ones vanish, which the first row of the result lacks 1024 times.
    assertThat(atOutput(report, Mode.BFP).noise()).isEqualTo(2 * 1024.0 * 1024 + 2);
  }

  @Test
  void errorsAreChargedToTheLayersThatMakeThem() {
    GraphBuilder g = new GraphBuilder(17);
    String product = g.op("MatMul", rows(g, 64), g.constant(normal(64, 64)));
    NumericsReport report = on(model(g, g.op("Neg", product)), normal(32, 64)).compare();

    List<Cell> fp8 = cells(report, Mode.FP8_E4M3);
    assertThat(fp8.getFirst().incoming().noise()).isZero();
    assertThat(fp8.getFirst().own())
        .isEqualTo(fp8.getFirst().cumulative())
        .isEqualTo(fp8.getLast().incoming());
    assertThat(fp8.getLast().own().sqnr()).isBetween(72.0, 76.0);
    assertThat(fp8.getLast().cumulative()).isEqualTo(atOutput(report, Mode.FP8_E4M3));
    // Each bit of the fraction is worth 6 dB.
    Map.of(
            Mode.FP16,
            69,
            Mode.BF16,
            51,
            Mode.FP8_E4M3,
            28,
            Mode.FP8_E5M2,
            22,
            Mode.BFP,
            38,
            Mode.INT8,
            35)
        .forEach(
            (mode, db) ->
                assertThat(atOutput(report, mode).sqnr()).as("" + mode).isCloseTo(db, within(3.0)));
    assertThat(cells(report, Mode.INT8).getFirst().own().sqnr())
        .isCloseTo(atOutput(report, Mode.INT8).sqnr(), within(0.01));

    assertThat(report.columns())
        .extracting(Column::weightBytes)
        .startsWith(16384L, 16384L, 8192L, 8192L, 4096L, 4096L)
        .endsWith(4160L, 4160L);
    assertThat(report.column(Mode.BASELINE).peakBytes()).isEqualTo(16384 + 2 * 8192);
    assertThat(cells(report, Mode.FP16).getLast().liveBytes()).isEqualTo(2 * 4096);
  }

  @Test
  void aFoldedLayerIsComparedWithAllTheNodesThatItReplaces() {
    GraphBuilder g = new GraphBuilder(17);
    String conv = g.op("Conv", g.input("x", 1, 4, 5), g.constant(normal(4, 4, 3)));
    String shift = g.constant(normal(4));
    String spread = g.constant(filled(Shape.of(4), i -> 2 + i));
    String norm = g.op("BatchNormalization", conv, spread, shift, shift, spread);
    NumericsReport report =
        on(model(g, g.op("Relu", norm)), normal(1, 4, 5), Mode.BASELINE)
            .reference(Mode.VANILLA)
            .compare();
    assertThat(report.layers().getFirst().nodes())
        .containsExactly("Conv_0", "BatchNormalization_1");
    assertThat(cells(report, Mode.BASELINE).getFirst().own().sqnr()).isBetween(120.0, 170.0);
  }

  @Test
  void anOverflowIsFoundBehindAnother() {
    GraphBuilder g = new GraphBuilder(17);
    String first = g.op("Sqrt", g.op("Exp", rows(g, 2)));
    String second = g.op("Log", g.op("Mul", first, first));
    Model model = model(g, g.op("Min", second, g.constant(scalar(1e6f))));
    NumericsReport report =
        on(model, Tensor.of(Shape.of(1, 2), 12, 1), Mode.FP16, Mode.BF16).compare();
    assertThat(cells(report, Mode.FP16))
        .extracting(Cell::overflows)
        .containsExactly(1L, 0L, 1L, 0L, 1L);
    assertThat(cells(report, Mode.BF16)).extracting(Cell::overflows).containsOnly(0L);
    assertThat(Numerics.toText(report))
        .contains("Warning: fp16 overflows in 3 layers, first in Exp", "!-inf");
  }

  @Test
  void anAttentionMaskIsNeitherOverflowNorError() {
    GraphBuilder g = new GraphBuilder(17);
    String x = rows(g, 8);
    String hidden = g.op("Cast", with("to", 1), g.op("Less", x, g.constant(scalar(-0.5f))));
    String mask = g.op("Mul", hidden, g.constant(scalar(-Float.MAX_VALUE)));
    Model model = model(g, g.op("Softmax", g.op("Add", x, mask)));
    // Added to FP16's lowest value, the masked scores would overflow.
    Tensor scores = filled(Shape.of(4, 8), i -> i % 3 == 0 ? -40 : random.nextDouble());
    for (Column column :
        on(model, scores, Mode.FP16, Mode.BF16, Mode.BFP_APPROX).compare().columns()) {
      for (Cell cell : column.layers().values()) {
        assertThat(cell.overflows()).isZero();
        assertThat(cell.cumulative().sqnr()).isGreaterThan(40);
      }
    }
  }

  @Test
  void spelledOutFunctionsAreSingleLayersWithApproximateForms() {
    GraphBuilder g = new GraphBuilder(11);
    Map<String, Attribute> last = Map.of("axes", Attribute.ints(-1));
    String x = g.input("x", 2, 3, 8);
    String centred = g.op("Sub", x, g.op("ReduceMean", last, x));
    String variance = g.op("ReduceMean", last, g.op("Pow", centred, g.constant(scalar(2))));
    String unit =
        g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, g.constant(scalar(0.1f)))));
    String norm = g.op("Add", g.op("Mul", unit, g.constant(normal(8))), g.constant(normal(8)));
    String erf = g.op("Erf", g.op("Div", norm, g.constant(scalar((float) Math.sqrt(2)))));
    String gelu =
        g.op(
            "Mul",
            g.op("Mul", norm, g.op("Add", erf, g.constant(scalar(1)))),
            g.constant(scalar(0.5f)));
    String silu = g.op("Mul", gelu, g.op("Sigmoid", gelu));
    String instance =
        g.op("InstanceNormalization", silu, g.constant(normal(3)), g.constant(normal(3)));
    Model model = model(g, g.op("Exp", g.op("Softmax", instance)));

    NumericsReport report =
        on(model, normal(2, 3, 8), Mode.VANILLA, Mode.BFP, Mode.BFP_APPROX).compare();
    assertThat(report.approximations())
        .extracting(Approximation::op)
        .containsExactly("LayerNorm", "Gelu", "SiLU", "InstanceNormalization", "Softmax", "Exp")
        .hasSameSizeAs(report.layers());
    assertThat(report.approximations())
        .allSatisfy(each -> assertThat(each.error().sqnr()).isBetween(54.0, 110.0));
    assertThat(report.layers())
        .extracting(layer -> layer.nodes().size())
        .containsExactly(9, 5, 2, 1, 1, 1);
    assertThat(cells(report, Mode.BFP_APPROX).getFirst().own().sqnr())
        .isLessThan(cells(report, Mode.BFP).getFirst().own().sqnr() - 6);
    assertThat(cells(report, Mode.VANILLA))
        .allSatisfy(cell -> assertThat(cell.cumulative().sqnr()).isGreaterThan(120));
  }

  @Test
  void accuracyCountsEachSampleOnceWhateverTheBatch() {
    // In bfloat16 the first two scores of a row tie, and the first wins.
    Tensor x = filled(Shape.of(5, 7), i -> i % 7 == 1 ? (i < 14 ? 9.001 : 8) : 9 - i % 7 * 1.5);
    Tensor labels = Tensor.ofLongs(Shape.of(5), 1, 1, 0, -100, 6);
    for (boolean fixed : List.of(false, true)) {
      GraphBuilder g = new GraphBuilder(17);
      Model model = model(g, g.op("Relu", fixed ? g.input("x", 2, 7) : rows(g, 7)));
      NumericsReport report =
          Numerics.of(model)
              .modes(Mode.BF16)
              .data(Map.of("x", x), labels)
              .batch(2)
              .evaluator(
                  plan -> {
                    plan.close();
                    return Map.of("top1", 0.125, "f1", 3.0);
                  })
              .compare();
      assertThat(report.samples()).isEqualTo(5);
      assertThat(report.column(Mode.BASELINE).accuracy())
          .containsEntry("top1", 0.75)
          .containsEntry("agreement", 1.0);
      assertThat(report.column(Mode.BF16).accuracy())
          .containsAllEntriesOf(
              Map.of(
                  "top1",
                  0.25,
                  "top5",
                  0.75,
                  "agreement",
                  0.6,
                  "evaluator_top1",
                  0.125,
                  "f1",
                  3.0));
      assertThat(report.column(Mode.BF16).accuracy().get("min_cosine"))
          .isStrictlyBetween(0.999999, 1.0);
      assertThatThrownBy(
              () ->
                  Numerics.of(model)
                      .data(Map.of("x", x), Tensor.ofLongs(Shape.of(5), 1, 1, 7, 1, 1))
                      .compare())
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("the label 7 is not one of the output's 7 classes");
    }
  }

  @Test
  void collectedActivationsAreThoseOfTheReport(@TempDir Path folder) {
    GraphBuilder g = new GraphBuilder(17);
    String tanh = g.op("Tanh", g.op("MatMul", rows(g, 8), g.constant(normal(8, 8))));
    NumericsReport report =
        on(model(g, g.op("Neg", tanh)), normal(3, 8), Mode.BFP)
            .collect(folder, Pattern.compile("^Tanh$"))
            .compare();
    assertThat(
            Deviation.ofEach(
                Npz.read(folder.resolve("baseline.npz")), Npz.read(folder.resolve("bfp.npz"))))
        .isEqualTo(Map.of("['" + tanh + "']", cells(report, Mode.BFP).get(1).cumulative()));
  }

  @Test
  void shapeArithmeticIsNotRoundedAndChangedShapesAreReported() {
    GraphBuilder g = new GraphBuilder(17);
    String x = rows(g, 1);
    String sizes =
        g.op("Cast", with("to", 7), g.op("Abs", g.op("Cast", with("to", 1), g.op("Shape", x))));
    String same = g.op("Reshape", g.op("Neg", x), sizes);
    String found = g.op("NonZero", g.op("Less", same, g.constant(scalar(-1))));
    NumericsReport report =
        on(model(g, found, same, x), filled(Shape.of(257, 1), i -> 1 + i / 1024.0), Mode.BF16)
            .compare();
    Map<String, Deviation> outputs = report.column(Mode.BF16).outputs();
    assertThat(outputs.get(same).sqnr()).isBetween(50.0, 60.0);
    assertThat(outputs.get(found).sqnr()).isEqualTo(Double.NEGATIVE_INFINITY);
    assertThat(outputs.get(x).noise()).isZero();
  }

  @Test
  void saysWhatItDoesNotSimulate() {
    GraphBuilder g = new GraphBuilder(17);
    String x = rows(g, 4);
    String gram = g.op("Einsum", Map.of("equation", new Attribute.Text("ij,kj->ik")), x, x);
    String noise = g.op("RandomUniformLike", x);
    assertThat(on(model(g, g.op("LogSoftmax", gram), noise), normal(2, 4)).compare().notes())
        .contains(
            "the simulated modes do not round inside 1 Einsum node",
            "the outputs [" + noise + "] are random, so their errors are mostly chance",
            "bfp-approx has no approximate form of 1 LogSoftmax node",
            "int8 is the baseline, as no layer could be quantized");
  }
}
