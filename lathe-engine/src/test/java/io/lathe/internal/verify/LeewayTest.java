package io.lathe.internal.verify;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.ByteProducts;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.precision.HalfPrecision;
import io.lathe.internal.precision.Rounding;
import io.lathe.internal.report.Report;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LeewayTest {
  private static final int WIDTH = 64;
  private static final int LAYERS = 6;

  enum Form {
    QDQ,
    DYNAMIC,
    QLINEAR
  }

  /** What another plan does otherwise. The faults are in one layer of the six. */
  enum Change {
    NONE,
    FP32_ROUNDING,
    FP16_ROUNDING,
    SLIGHT_SCALE,
    WRONG_SCALE,
    WRONG_ZERO_POINT,
    DROPPED_BIAS
  }

  /** Quantized dense layers, whose weights are at most {@code largest} steps from zero. */
  private static final class Network {
    private final GraphBuilder graph = new GraphBuilder(17);
    private final Random random = new Random(1);

    Model build(Form form, int largest, Change change) {
      String x = graph.input("x", 128, WIDTH);
      for (int layer = 0; layer < LAYERS; layer++) {
        Change fault = layer == LAYERS / 2 ? change : Change.NONE;
        float scale =
            (fault == Change.WRONG_SCALE ? 1.2f : fault == Change.SLIGHT_SCALE ? 1.002f : 1)
                * 0.25f
                / largest;
        String zero = bytes(DataType.INT8, fault == Change.WRONG_ZERO_POINT ? 8 : 0);
        String sum = product(form, rounded(x, change), weights(largest), scalar(scale), zero);
        // The residual keeps the values off any grid, so that some lie near a tie.
        sum = graph.op("Add", sum, graph.op("Mul", x, scalar(0.3f)));
        String bias = bias();
        x = graph.op("Tanh", fault == Change.DROPPED_BIAS ? sum : graph.op("Add", sum, bias));
      }
      graph.add(new Node("y", "", "Identity", List.of(x), List.of("y"), Map.of()));
      return Model.of(ShapeInference.infer(graph.build("y")));
    }

    private String rounded(String x, Change change) {
      return switch (change) {
        case FP16_ROUNDING -> cast(cast(x, DataType.FLOAT16), DataType.FLOAT32);
        case FP32_ROUNDING -> graph.op("Sub", graph.op("Add", x, scalar(31)), scalar(31));
        default -> x;
      };
    }

    private String product(Form form, String x, String weights, String scale, String zero) {
      String step = scalar(1 / 120f);
      String middle = bytes(DataType.UINT8, 128);
      if (form == Form.DYNAMIC) {
        List<String> q = List.of(x + "_bytes", x + "_scale", x + "_zero");
        graph.add(new Node(x + "_q", "", "DynamicQuantizeLinear", List.of(x), q, Map.of()));
        String sums = graph.op("MatMulInteger", q.get(0), weights, q.get(2), zero);
        return graph.op("Mul", cast(sums, DataType.FLOAT32), graph.op("Mul", q.get(1), scale));
      }
      String q = graph.op("QuantizeLinear", x, step, middle);
      String coarse = scalar(0.03f);
      String result =
          form == Form.QLINEAR
              ? graph.op("QLinearMatMul", q, step, middle, weights, scale, zero, coarse, middle)
              : graph.op(
                  "QuantizeLinear",
                  graph.op(
                      "MatMul",
                      graph.op("DequantizeLinear", q, step, middle),
                      graph.op("DequantizeLinear", weights, scale, zero)),
                  coarse,
                  middle);
      return graph.op("DequantizeLinear", result, coarse, middle);
    }

    private String cast(String x, DataType type) {
      return graph.op("Cast", Map.of("to", new Attribute.Int(type.onnxCode())), x);
    }

    private String scalar(float value) {
      return graph.constant(Tensor.of(Shape.of(), value));
    }

    private String bytes(DataType type, int value) {
      Tensor one = Tensor.zeros(type, Shape.of());
      one.data().set(JAVA_BYTE, 0, (byte) value);
      return graph.constant(one);
    }

    private String weights(int largest) {
      Tensor all = Tensor.zeros(DataType.INT8, Shape.of(WIDTH, WIDTH));
      for (int i = 0; i < WIDTH * WIDTH; i++) {
        all.data().set(JAVA_BYTE, i, (byte) random.nextInt(-largest, largest + 1));
      }
      return graph.constant(all);
    }

    private String bias() {
      float[] values = new float[WIDTH];
      for (int i = 0; i < WIDTH; i++) {
        values[i] = random.nextFloat(-0.3f, 0.3f);
      }
      return graph.constant(Tensor.of(Shape.of(WIDTH), values));
    }
  }

  @Test
  void aPlanNeedNotRoundWhereTheModelOnlyAllowsIt() {
    GraphBuilder graph = new GraphBuilder(17);
    Random random = new Random(3);
    String x = graph.input("x", 32, 64);
    Map<String, Attribute> attributes = new HashMap<>();
    Map.of("K", 64, "N", 64, "bits", 4, "block_size", 32, "accuracy_level", 4)
        .forEach((key, value) -> attributes.put(key, new Attribute.Int(value)));
    for (int layer = 0; layer < 12; layer++) {
      String packed =
          graph.constant(
              Fill.integers(DataType.UINT8, Shape.of(64, 2, 16), _ -> random.nextInt(256)));
      String scales = graph.constant(Fill.reals(DataType.FLOAT32, Shape.of(128), _ -> 0.04));
      String name = "layer" + layer;
      x =
          graph.op(
              "Tanh",
              graph.add(
                  new Node(
                      name,
                      FusedOps.MICROSOFT,
                      "MatMulNBits",
                      List.of(x, packed, scales),
                      List.of(name),
                      attributes)));
    }
    OnnxModel built = graph.build(x);
    Map<String, TensorType> types = new HashMap<>(built.graph().types());
    types.put(x, TensorType.of(DataType.FLOAT32, Shape.of(32, 64)));
    Model model = Model.of(built.withGraph(built.graph().withTypes(types)));
    UnaryOperator<Model> inFloats = any -> Model.of(DeviceGraphs.prepare(any.onnx()));
    List<Oracle.Answers> answers = answers(model);
    Tolerance wider =
        Tolerance.DEFAULT.with(SelfDistance.measure(model, answers, Tolerance.DEFAULT));
    QuantizerCuts cuts = new QuantizerCuts(model, answers.getFirst().probes().getFirst());

    assertThat(passes(Reference.open(inFloats.apply(model)), answers, Precision.FP16, wider))
        .isTrue();
    try (Plan plan = Reference.open(inFloats.apply(cuts.model()))) {
      assertThat(cuts.fault(plan, Precision.FP32, 0)).isEmpty();
    }
  }

  static Model network(Form form, Change change) {
    return new Network().build(form, 64, change);
  }

  static List<Oracle.Answers> answers(Model model) {
    CaseSpec seeded = new CaseSpec("c", 1, Map.of(), Map.of());
    return Oracle.answer(model, List.of(Case.resolve(seeded, model, _ -> {})));
  }

  private static boolean passes(
      Plan opened, List<Oracle.Answers> answers, Precision precision, Tolerance tolerance) {
    try (Plan plan = opened) {
      return new Verifier(
              answers, tolerance, new ReferenceNoise(network(Form.DYNAMIC, Change.NONE).onnx()))
          .verify(plan, precision).stream().allMatch(check -> check.failure().isEmpty());
    }
  }

  @ParameterizedTest
  @EnumSource
  void otherRoundingPassesAndFaultsDoNot(Form form) {
    Model model = network(form, Change.NONE);
    List<Oracle.Answers> answers = answers(model);
    QuantizedTolerance leeway = SelfDistance.measure(model, answers, Tolerance.DEFAULT);
    Tolerance wider = Tolerance.DEFAULT.with(leeway.on(Device.CPU));
    assertThat(passes(ByteProducts.usual(model), answers, Precision.FP32, wider)).isTrue();
    for (Precision precision : List.of(Precision.FP32, Precision.FP16)) {
      Model right = network(form, Change.valueOf(precision + "_ROUNDING"));
      assertThat(passes(Reference.open(right), answers, precision, Tolerance.DEFAULT))
          .as("%s by the usual rule, %s", precision, leeway)
          .isFalse();
      assertThat(passes(Reference.open(right), answers, precision, wider))
          .as("%s, %s", precision, leeway)
          .isTrue();
      for (Change fault :
          List.of(Change.WRONG_SCALE, Change.WRONG_ZERO_POINT, Change.DROPPED_BIAS)) {
        assertThat(passes(Reference.open(network(form, fault)), answers, precision, wider))
            .as("%s in %s, %s", fault, precision, leeway)
            .isFalse();
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void betweenQuantizersOtherRoundingPassesAndASlightFaultDoesNot(Form form) {
    Model model = network(form, Change.NONE);
    QuantizerCuts cuts = new QuantizerCuts(model, answers(model).getFirst().probes().getFirst());
    OnnxModel cut = cuts.model().onnx();
    OnnxModel half = Rounding.enforced(HalfPrecision.convert(cut, Set.of()).model());

    assertThat(cuts.count()).isEqualTo(form == Form.DYNAMIC ? LAYERS : 2 * LAYERS);
    assertThat(fault(cuts, ByteProducts.exact(cuts.model()), Precision.FP32)).isEmpty();
    for (Precision precision : List.of(Precision.FP32, Precision.FP16)) {
      Model noisy = Model.of(RoundingNoise.addTo(cut, precision));
      assertThat(fault(cuts, Reference.open(noisy), precision)).isEmpty();
    }
    assertThat(fault(cuts, Reference.open(Model.of(half)), Precision.FP16)).isEmpty();
    assertThat(fault(cuts, Reference.open(changed(cut, form, Change.SLIGHT_SCALE)), Precision.FP32))
        .hasValueSatisfying(why -> assertThat(why).contains("relative L2 error"));
    assertThat(fault(cuts, Reference.open(changed(cut, form, Change.WRONG_SCALE)), Precision.FP16))
        .isPresent();
  }

  private static Optional<String> fault(QuantizerCuts cuts, Plan opened, Precision precision) {
    try (Plan plan = opened) {
      return cuts.fault(plan, precision, 0);
    }
  }

  /** Gives a model the constants of a network with a fault. */
  private static Model changed(OnnxModel model, Form form, Change change) {
    Graph graph = model.graph();
    Map<String, Tensor> faulty = network(form, change).onnx().graph().initializers();
    return Model.of(model.withGraph(graph.withInputs(graph.inputs(), faulty)));
  }

  @Test
  void theOptimizerRejectsAFaultThatTheWiderLimitHides() {
    Model model = network(Form.DYNAMIC, Change.NONE);
    List<Oracle.Answers> answers = answers(model);
    Tolerance wider =
        Tolerance.DEFAULT.with(SelfDistance.measure(model, answers, Tolerance.DEFAULT));
    UnaryOperator<OnnxModel> slight = m -> changed(m, Form.DYNAMIC, Change.SLIGHT_SCALE).onnx();
    Plan faulty = Reference.open(Model.of(slight.apply(model.onnx())));
    assertThat(passes(faulty, answers, Precision.FP32, wider)).as("%s", wider.leeway()).isTrue();

    Report report =
        Edited.race(
            model,
            Map.of(),
            new Edited("right", Precision.FP32, m -> RoundingNoise.addTo(m, Precision.FP32)),
            new Edited("slightly-wrong", Precision.FP32, slight));

    assertThat(report.selected()).isEqualTo("right");
    assertThat(report.candidates().getLast().reason())
        .contains("between quantizers", "at DynamicQuantizeLinear");
    assertThat(report.notes()).anyMatch(note -> note.contains("each of 6 quantizers"));
  }

  @Test
  void theIntegerKernelOfSoftmaxPasses() {
    Network n = new Network();
    String zero = n.bytes(DataType.UINT8, 0);
    String step = n.scalar(0.05f);
    String logits = n.graph.op("QuantizeLinear", n.graph.input("x", 512, 4), step, zero);
    String shares = n.graph.op("Softmax", n.graph.op("DequantizeLinear", logits, step, zero));
    String y = n.graph.op("QuantizeLinear", shares, n.scalar(1 / 255f), zero);
    Model model = Model.of(ShapeInference.infer(n.graph.build(y)));
    QuantizerCuts cuts = new QuantizerCuts(model, answers(model).getFirst().probes().getFirst());

    assertThat(fault(cuts, ByteProducts.usual(cuts.model()), Precision.FP32)).isEmpty();
  }

  /** Whether the kernels saturate depends on the processor, and the finding must follow them. */
  @Test
  void saturationTakesTheLeewayFromTheCpuAlone() {
    Model model = new Network().build(Form.QDQ, 127, Change.NONE);
    List<Oracle.Answers> answers = answers(model);
    QuantizedTolerance leeway = SelfDistance.measure(model, answers, Tolerance.DEFAULT);
    Tolerance onGpu = Tolerance.DEFAULT.with(leeway.on(Device.CUDA));
    Tolerance onCpu = Tolerance.DEFAULT.with(leeway.on(Device.CPU));
    assertThat(passes(ByteProducts.exact(model), answers, Precision.FP32, onGpu)).isTrue();
    assertThat(passes(ByteProducts.usual(model), answers, Precision.FP32, onCpu))
        .isEqualTo(!leeway.saturates());
    assertThat(onCpu.leeway().moves().isEmpty()).isEqualTo(leeway.saturates());
  }

  @Test
  void theUsersLimitsAndTheCapHold() {
    Map<String, Tensor> want = Map.of("y", Tensor.of(Shape.of(2), 3, 4));
    Map<String, Tensor> near = Map.of("y", Tensor.of(Shape.of(2), 3, 5));
    Map<String, Tensor> far = Map.of("y", Tensor.of(Shape.of(2), 3, 5.5f));
    QuantizedTolerance wild =
        new QuantizedTolerance(List.of(new QuantizedTolerance.Move("y", false, 0.9, 9)), false);
    QuantizedTolerance ofAnother =
        new QuantizedTolerance(List.of(new QuantizedTolerance.Move("z", false, 0.9, 9)), false);
    Tolerance own = new Tolerance(OptionalDouble.of(0.1), Optional.empty(), 0);
    assertThat(Parity.compare(want, near, Precision.FP32, Tolerance.DEFAULT.with(wild)).passed())
        .isTrue();
    assertThat(
            List.of(
                Parity.compare(want, far, Precision.FP32, Tolerance.DEFAULT.with(wild)),
                Parity.compare(want, near, Precision.FP32, own.with(wild)),
                Parity.compare(want, near, Precision.INT8, Tolerance.DEFAULT.with(wild)),
                Parity.compare(want, near, Precision.FP32, Tolerance.DEFAULT.with(ofAnother))))
        .noneMatch(Parity.Result::passed);
  }

  @Test
  void floatModelsAndQuantizedWeightsGetNone() {
    Network n = new Network();
    String weights = n.graph.op("DequantizeLinear", n.weights(64), n.scalar(0.01f));
    String y = n.graph.op("MatMul", n.graph.input("x", 4, WIDTH), weights);
    Model model = Model.of(ShapeInference.infer(n.graph.build(y)));
    assertThat(SelfDistance.measure(model, answers(model), Tolerance.DEFAULT))
        .isEqualTo(QuantizedTolerance.NONE);
  }
}
