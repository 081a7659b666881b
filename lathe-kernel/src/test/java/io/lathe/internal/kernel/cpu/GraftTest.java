package io.lathe.internal.kernel.cpu;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Template;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gxx")
class GraftTest {
  private static Graft assertAgrees(ModelCase model, Template... templates) {
    Graft graft = CpuFixtures.graft(model, templates);
    ModelCase.assertAgrees(
        model.name(), CpuFixtures.run(graft, model.inputs()), model.expected(), Style.PLAIN);
    return graft;
  }

  @Test
  void runsKernelsBetweenNodesThatLoweringLacks() {
    Net n = new Net(1);
    String image = n.silu(n.conv(n.op("Relu", n.input(2, 3, 9, 7)), 6, 3, "strides=2,1"));
    String turned = n.with("Transpose", "perm=0,2,3,1", n.op("Celu", image));
    String rows = n.op("Reshape", turned, n.longs(-1, 6));
    Graft graft =
        assertAgrees(
            n.build("mixed", n.linear(rows, 5), image),
            CpuFixtures.template("chain.c"),
            CpuFixtures.template("conv.cpp"));
    assertThat(graft.placements())
        .map(
            each ->
                each.nodes().stream().map(name -> name.split("_", 2)[0]).collect(joining("+"))
                    + " "
                    + each.implementation().split(" ", 2)[0])
        .containsExactly(
            "Relu+Conv+Sigmoid+Mul user:conv",
            "Transpose user:chain",
            "Gemm user:conv",
            "Celu+Reshape ONNX");
  }

  @Test
  void givesEachLayerOfATaskItsOwnValuesAndWeights() {
    Net n = new Net(7);
    ModelCase model = n.build("layers", n.linear(n.linear(n.linear(n.input(3, 8), 8), 8), 8));
    assertThat(assertAgrees(model, CpuFixtures.template("conv.cpp")).units())
        .hasSize(3)
        .map(Unit::key)
        .containsOnly(
            CpuFixtures.graft(model, CpuFixtures.template("conv.cpp")).units().getFirst().key());
  }

  @Test
  void runsAttentionInTheModelsOwnLayout() {
    Net n = new Net(2);
    String scores =
        n.op(
            "MatMul",
            n.input(2, 3, 5, 4),
            n.with("Transpose", "perm=0,1,3,2", n.input(2, 3, 7, 4)));
    String weights =
        n.op("Softmax", n.op("Add", n.op("Mul", scores, n.scalar(0.5f)), n.input(2, 1, 1, 7)));
    ModelCase model = n.build("attention", n.op("MatMul", weights, n.input(2, 3, 7, 6)));
    assertThat(assertAgrees(model, CpuFixtures.template("attention.cpp")).units()).hasSize(1);
  }

  @Test
  void refusesAnIndexOutsideItsTableAsOnnxRuntimeDoes() {
    Net n = new Net(5);
    String rows = n.op("Gather", n.weight(1, 50, 8), n.input(Tensor.ofLongs(Shape.of(2), -50, 49)));
    ModelCase model = n.build("lookup", n.op("Relu", rows));
    ModelCase bad = model.with(Map.of("in0", Tensor.ofLongs(Shape.of(2), 3, 50)));
    Graft graft = assertAgrees(model, CpuFixtures.template("chain.c"));

    assertThat(graft.placements().getFirst().nodes()).hasSize(2);
    assertThatThrownBy(() -> CpuFixtures.run(graft, bad.inputs()))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("index 50 is outside the table")
        .hasMessage(catchThrowable(bad::expected).getMessage());
  }

  @Test
  void leavesADivisionByMinusOneToOnnxRuntime() {
    Net n = new Net(6);
    String x = n.input(Tensor.ofLongs(Shape.of(2), 7, 9));
    ModelCase model = n.build("division", n.op("Div", x, n.longs(2, -1)));
    Graft graft = assertAgrees(model, CpuFixtures.template("chain.c"));

    assertThatThrownBy(
            () ->
                CpuFixtures.run(
                    graft, Map.of("in0", Tensor.ofLongs(Shape.of(2), 1, Long.MIN_VALUE))))
        .isInstanceOf(BadInputException.class);
  }

  @Test
  void carriesOtherTypesAndScalars() {
    Net n = new Net(3);
    String flags = n.op("Greater", n.with("Cast", "to=1", n.bytes(3, 5)), n.scalar(100));
    ModelCase model = n.build("types", flags, n.op("Neg", n.input()));
    assertThat(assertAgrees(model, CpuFixtures.template("chain.c")).units()).hasSize(2);
  }

  @Test
  void convertsEveryHalfAsJavaDoes() {
    Tensor halves = Tensor.zeros(DataType.FLOAT16, Shape.of(1 << 16));
    float[] floats = new float[1 << 16];
    for (int i = 0; i < floats.length; i++) {
      halves.data().setAtIndex(ValueLayout.JAVA_SHORT, i, (short) i);
      // Exact values, ties, and both sides of a tie.
      floats[i] =
          Float.intBitsToFloat(
              Float.floatToRawIntBits(Float.float16ToFloat((short) i))
                  + new int[] {0, 4095, 4096, 4097, 4096}[i % 5]);
    }
    Net n = new Net(4);
    ModelCase model =
        n.build(
            "halves",
            n.with("Cast", "to=1", n.input(halves)),
            n.with("Cast", "to=10", n.input(Tensor.of(halves.shape(), floats))));
    List<Tensor> got =
        List.copyOf(
            CpuFixtures.run(
                    CpuFixtures.graft(model, CpuFixtures.template("chain.c")), model.inputs())
                .values());
    for (int i = 0; i < floats.length; i++) {
      if (Double.compare(got.getFirst().getDouble(i), halves.getDouble(i)) != 0
          || Double.compare(
                  got.getLast().getDouble(i), Float.float16ToFloat(Float.floatToFloat16(floats[i])))
              != 0) {
        throw new AssertionError("half " + i);
      }
    }
  }

  @Test
  void computesFunctionsToAFewRoundingsOverTheWholeRange() {
    List<DoubleUnaryOperator> exact =
        List.of(Math::exp, Math::expm1, Math::log, Math::log1p, Math::tanh, GraftTest::erf);
    SplittableRandom random = new SplittableRandom(5);
    float[] x = new float[exact.size() * 20_000];
    float[] special = {
      0,
      -0f,
      1,
      -1,
      Float.NaN,
      Float.POSITIVE_INFINITY,
      Float.NEGATIVE_INFINITY,
      Float.MIN_VALUE,
      Float.MAX_VALUE,
      88.7f,
      -100
    };
    for (int i = 0; i < x.length; i++) {
      int row = i / exact.size();
      x[i] =
          row < special.length
              ? special[row]
              : row % 2 == 0
                  ? Float.intBitsToFloat(random.nextInt())
                  : (float) random.nextGaussian(0, 3);
    }
    Template functions =
        Template.parse(
            "functions.cpp",
            """
            // @matches elementwise
            extern "C" void functions(const Io io, int job) {
              float (*all[])(float) = {op::expf, op::expm1f, op::logf, op::log1pf, op::tanhf, op::erff};
              for (int i = 0; i < COLUMNS; i++) io.store(all[i % 6](-io.value(0, i)), 0, i);
            }
            """,
            false);
    Net n = new Net(5);
    ModelCase model = n.build("functions", n.op("Neg", n.input(Tensor.of(Shape.of(x.length), x))));
    float[] got =
        CpuFixtures.run(CpuFixtures.graft(model, functions), model.inputs())
            .values()
            .iterator()
            .next()
            .toFloats();
    for (int i = 0; i < x.length; i++) {
      float want = (float) exact.get(i % exact.size()).applyAsDouble(x[i]);
      if (Float.compare(got[i], want) != 0
          && !(Float.isFinite(want)
              && Math.abs(got[i] - want) <= 1e-6 * Math.abs(want) + 2 * Float.MIN_VALUE)) {
        throw new AssertionError(
            "function %s of %s is %s, not %s".formatted(i % exact.size(), x[i], got[i], want));
      }
    }
  }

  /** By the series whose terms all have one sign. */
  private static double erf(double x) {
    if (Math.abs(x) > 6) {
      return Math.signum(x);
    }
    double term = x;
    double sum = x;
    for (int k = 1; k < 200; k++) {
      term *= 2 * x * x / (2 * k + 1);
      sum += term;
    }
    return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
  }

  @Test
  void refusesAnInputOfAnotherSizeThanTheKernelsConstants() {
    Net n = new Net(6);
    TensorType open = TensorType.of(DataType.FLOAT32, List.of(new Dim.Unknown()));
    Graft graft =
        CpuFixtures.graft(
            n.build("sizes", n.op("Neg", n.input(n.noise(1, 0, 8), open))),
            CpuFixtures.template("chain.c"));
    Graph graph = graft.model().graph();
    Graft lying =
        new Graft(
            graft
                .model()
                .withGraph(graph.withTypes(Map.of("in0", open, graph.outputs().getFirst(), open))),
            graft.units(),
            List.of());
    assertThatThrownBy(() -> CpuFixtures.run(lying, Map.of("in0", n.noise(1, 0, 4))))
        .hasMessageContaining("the shape that its kernel was built for");
  }
}
