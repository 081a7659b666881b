package io.lathe.internal.verify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.verify.UnlikeCheck.Claim;
import io.lathe.internal.verify.UnlikeCheck.Outcome;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnlikeInputsTest {
  private static final Claim FP32 = new Claim(Precision.FP32, true, true);
  private static final Claim FP16 = new Claim(Precision.FP16, false, true);
  private static final Claim INT8 = new Claim(Precision.INT8, true, true);

  /** A model on [batch, length] inputs, whose sample is tame: positive, unmasked and near. */
  static final class Net {
    final GraphBuilder graph;
    final Map<String, Tensor> sample = new LinkedHashMap<>();
    final Random random = new Random(1);

    Net(int opset) {
      graph = new GraphBuilder(opset);
    }

    String input(String name, Tensor value, String length) {
      sample.put(name, value);
      List<Dim> dims = List.of(new Dim.Symbol("batch"), new Dim.Symbol(length));
      return graph.input(name, TensorType.of(value.dataType(), dims));
    }

    String x() {
      return input("x", uniform(0.5f, 1, 2, 8), "length");
    }

    String integers(String name, int modulus, int offset) {
      long[] values = LongStream.range(0, 16).map(i -> i % modulus + offset).toArray();
      return input(name, Tensor.ofLongs(Shape.of(2, 8), values), "length");
    }

    Tensor uniform(float low, float high, long... dims) {
      float[] values = new float[(int) Shape.of(dims).size()];
      for (int i = 0; i < values.length; i++) {
        values[i] = random.nextFloat(low, high);
      }
      return Tensor.of(Shape.of(dims), values);
    }

    String op(String op, String... operands) {
      return graph.op(op, operands);
    }

    String number(float value) {
      return graph.constant(Tensor.of(Shape.of(), value));
    }

    String longs(long... values) {
      return graph.constant(Tensor.ofLongs(Shape.of(values.length), values));
    }

    String cast(String x, DataType type) {
      return graph.op("Cast", Map.of("to", new Attribute.Int(type.onnxCode())), x);
    }

    String real(String x) {
      return cast(x, DataType.FLOAT32);
    }

    /** Rounds to FP16, in a way that the reference does not skip. */
    String half(String x) {
      return real(op("Identity", op("Identity", cast(x, DataType.FLOAT16))));
    }

    String lookUp(String ids) {
      return op("Gather", graph.constant(uniform(-1, 1, 100, 4)), ids);
    }

    Model model(Function<Net, String> body) {
      graph.add(new Node("y", "", "Identity", List.of(body.apply(this)), List.of("y"), Map.of()));
      return Model.of(ShapeInference.infer(graph.build("y")));
    }
  }

  private Net net = new Net(17);

  private List<Case> cases(Model model) {
    return List.of(Case.resolve(new CaseSpec("c", 1, net.sample, Map.of()), model, _ -> {}));
  }

  private UnlikeInputs inputs(Function<Net, String> body) {
    Model model = net.model(body);
    return UnlikeInputs.of(model, Oracle.answer(model, cases(model)));
  }

  /** Holds a plan that is right on the sample to the unlike inputs. */
  private Outcome check(Claim claim, Function<Net, String> original, Function<Net, String> other) {
    Model model = net.model(original);
    List<Oracle.Answers> answers = Oracle.answer(model, cases(model));
    try (Plan plan = Reference.open(new Net(17).model(other))) {
      assertThat(
              new Verifier(answers, Tolerance.DEFAULT, new ReferenceNoise(model.onnx()))
                  .verify(plan, claim.precision()))
          .allMatch(check -> check.failure().isEmpty());
      return new UnlikeCheck(model, UnlikeInputs.of(model, answers), UnaryOperator.identity())
          .run(plan, claim, Tolerance.DEFAULT);
    }
  }

  private static Arguments fault(
      Kind kind, Claim claim, Function<Net, String> original, Function<Net, String> wrong) {
    return arguments(kind, claim, original, wrong);
  }

  private static String masked(Net n, UnaryOperator<String> readMask) {
    return n.op("Mul", n.x(), readMask.apply(n.real(n.integers("mask", 1, 1))));
  }

  /** Takes a mask for a length: its first so many places count. */
  private static String asLength(Net n, String mask) {
    String last = n.graph.constant(Tensor.ofLongs(Shape.of(), 1));
    String places = n.op("CumSum", n.op("Max", mask, n.number(1)), last);
    return n.real(n.op("LessOrEqual", places, n.op("ReduceSum", mask, n.longs(1))));
  }

  private static String wrongPastTwoRows(Net n) {
    String x = n.x();
    String head = n.op("Slice", x, n.longs(0), n.longs(2), n.longs(0));
    String rest = n.op("Slice", x, n.longs(2), n.longs(99), n.longs(0));
    return n.graph.op("Concat", Map.of("axis", new Attribute.Int(0)), head, n.op("Neg", rest));
  }

  static Stream<Arguments> faults() {
    return Stream.of(
        fault(Kind.SIGNS, FP32, n -> n.op("Relu", n.x()), n -> n.op("Abs", n.x())),
        fault(Kind.SIGNS, FP16, n -> n.op("Relu", n.x()), n -> n.op("Abs", n.x())),
        fault(Kind.LARGER, FP16, Net::x, n -> n.op("Min", n.x(), n.number(6))),
        fault(Kind.HUGE, new Claim(Precision.FP16, true, true), Net::x, n -> n.half(n.x())),
        fault(Kind.TINY, FP32, Net::x, n -> n.op("Add", n.x(), n.number(1e-6f))),
        fault(Kind.ODD_SIZES, FP32, Net::x, UnlikeInputsTest::wrongPastTwoRows),
        fault(Kind.ODD_SIZES, INT8, Net::x, UnlikeInputsTest::wrongPastTwoRows),
        fault(Kind.SIZE_ONE, FP32, Net::x, n -> n.op("Squeeze", n.x())),
        fault(Kind.PLACES, FP32, n -> masked(n, m -> m), n -> masked(n, m -> asLength(n, m))),
        fault(
            Kind.PLACES,
            FP32,
            n -> n.lookUp(n.integers("ids", 5, 0)),
            n -> n.lookUp(n.op("Abs", n.integers("ids", 5, 0)))),
        fault(
            Kind.PLACES,
            FP16,
            n -> n.op("Sin", n.real(n.integers("position_ids", 8, 0))),
            n -> n.op("Sin", n.half(n.real(n.integers("position_ids", 8, 0))))));
  }

  @ParameterizedTest(name = "{index}: {0}")
  @MethodSource("faults")
  void aFaultThatTheSampleHidesIsFound(
      Kind kind, Claim claim, Function<Net, String> original, Function<Net, String> wrong) {
    assertThat(check(claim, original, wrong).fault().map(UnlikeCheck.Fault::kind)).contains(kind);
  }

  @Test
  void anInputOnWhichRoundingMovesTheModelHasNoPower() {
    Outcome outcome =
        check(
            FP32,
            n -> n.op("Sin", n.op("Mul", n.x(), n.number(3))),
            n -> n.op("Sin", n.op("Div", n.x(), n.number(1 / 3f))));

    assertThat(outcome.fault()).isEmpty();
    assertThat(outcome.powerless()).containsExactly(Kind.HUGE);
    assertThat(outcome.passed()).contains(Kind.SIGNS, Kind.TINY);
  }

  @Test
  void nearTiesOfAnArgMinHaveNoPower() {
    Function<Net, Function<String, String>> best =
        n -> x -> n.graph.op("ArgMin", Map.of("axis", new Attribute.Int(1)), x);
    // Only where it is all but flat does the order of the two steps matter.
    Outcome outcome =
        check(
            FP32,
            n -> best.apply(n).apply(n.op("Add", n.x(), n.number(64))),
            n -> best.apply(n).apply(n.op("Add", n.op("Mul", n.x(), n.number(64)), n.number(64))));

    assertThat(outcome.fault()).isEmpty();
    assertThat(outcome.powerless()).contains(Kind.TINY);
  }

  @Test
  void aSigmoidMayBeInexactFarOutInItsTail() {
    Outcome outcome =
        check(
            FP32,
            n -> n.op("Sigmoid", n.op("Mul", n.x(), n.number(-2))),
            n -> {
              String grown = n.op("Exp", n.op("Mul", n.x(), n.number(2)));
              return n.op("Reciprocal", n.op("Add", grown, n.number(1)));
            });

    assertThat(outcome.fault()).isEmpty();
    assertThat(outcome.powerless()).contains(Kind.LARGER);
  }

  @Test
  void plainFp16IsNotHeldToValuesThatLeaveItsRangeInsideTheModel() {
    Outcome outcome =
        check(
            FP16,
            n -> n.op("Mul", n.x(), n.number(8000)),
            n -> n.half(n.op("Mul", n.x(), n.number(8000))));

    assertThat(outcome.fault()).isEmpty();
    assertThat(outcome.powerless()).containsExactly(Kind.LARGER);
    assertThat(outcome.passed()).doesNotContain(Kind.HUGE, Kind.TINY);
  }

  @Test
  void aLossyPlanMayClipWhatItWasNotCalibratedOn() {
    Outcome outcome = check(INT8, Net::x, n -> n.op("Clip", n.x(), n.number(0.3f), n.number(1)));

    assertThat(outcome.fault()).isEmpty();
    assertThat(outcome.passed()).containsExactly(Kind.ODD_SIZES, Kind.SIZE_ONE);
  }

  @Test
  void inputsOutsideTheModelsDomainAreLeftOut() {
    assertThat(inputs(n -> n.op("Log", n.x())).probes())
        .doesNotContainKey(Kind.SIGNS)
        .containsKey(Kind.TINY);
  }

  @Test
  void anInputThatDecidesTheAmountOfWorkKeepsItsValues() {
    UnlikeInputs unlike =
        inputs(
            n -> {
              String count = n.cast(n.op("ReduceSum", n.x()), DataType.INT64);
              return n.op("ConstantOfShape", n.op("Reshape", count, n.longs(1)));
            });

    assertThat(unlike.probes().keySet()).isSubsetOf(Kind.SIZE_ONE);
  }

  @Test
  void anEmptyBatchGetsRows() {
    UnlikeInputs unlike = inputs(n -> n.op("Relu", n.input("x", n.uniform(0, 1, 0, 8), "length")));

    assertThat(unlike.probes()).containsKeys(Kind.ODD_SIZES, Kind.SIZE_ONE, Kind.SIGNS);
  }

  @Test
  void anAxisThatIsTheSumOfTwoOthersStaysSo() {
    UnlikeInputs unlike =
        inputs(
            n -> {
              String past = n.input("past", n.uniform(0, 1, 2, 3), "past");
              String all = n.graph.op("Concat", Map.of("axis", new Attribute.Int(1)), past, n.x());
              return n.op("Mul", all, n.input("bias", n.uniform(0, 1, 2, 11), "total"));
            });

    assertThat(unlike.probes().get(Kind.ODD_SIZES).outputs().get("y").shape())
        .isEqualTo(Shape.of(3, 67 + 69));
  }

  @Test
  void noImageIsSmallerThanAPoolsWindow() {
    UnlikeInputs unlike =
        inputs(
            n ->
                n.graph.op(
                    "MaxPool",
                    Map.of("kernel_shape", Attribute.ints(2), "strides", Attribute.ints(2)),
                    n.op("Unsqueeze", n.x(), n.longs(1))));

    assertThat(unlike.probes().get(Kind.SIZE_ONE).inputs().get("x").shape())
        .isEqualTo(Shape.of(1, 8));
  }

  @ParameterizedTest
  @ValueSource(ints = {7, 23})
  void noiseCanBeAddedAtAnyOpset(int opset) {
    net = new Net(opset);
    Model model = net.model(n -> n.op("Tanh", n.x()));
    try (Plan noisy = Reference.open(Model.of(RoundingNoise.addTo(model.onnx(), Precision.FP16)))) {
      assertThat(
              new Verifier(
                      Oracle.answer(model, cases(model)),
                      Tolerance.DEFAULT,
                      new ReferenceNoise(model.onnx()))
                  .verify(noisy, Precision.FP16))
          .allSatisfy(check -> assertThat(check.result().relativeL2()).isBetween(1e-4, 2e-3));
    }
  }

  @Test
  void theOptimizerRejectsSuchAPlanAndSaysWhatWasTried() {
    Model model = net.model(n -> n.op("Relu", n.x()));
    Model wrong = new Net(17).model(n -> n.op("Abs", n.x()));
    Model rigid = new Net(17).model(n -> n.op("Reshape", n.x(), n.longs(2, 8)));

    Report report =
        Edited.race(
            model,
            net.sample,
            new Edited("right", Precision.FP32, UnaryOperator.identity()),
            new Edited("wrong", Precision.FP32, _ -> wrong.onnx()),
            new Edited("rigid", Precision.FP32, _ -> rigid.onnx()));

    assertThat(report.selected()).isEqualTo("right");
    assertThat(report.candidates().get(1).status()).isEqualTo(Report.Status.REJECTED);
    assertThat(report.candidates().get(1).reason()).startsWith("on an input with other signs");
    assertThat(report.candidates().get(2).reason()).contains("odd sizes [3,67]", "model accepts");
    assertThat(report.notes())
        .anyMatch(note -> note.startsWith("right also passed on inputs with odd sizes [3,67]"));
  }

  @Test
  void aRewriteIsHeldToThemToo() {
    Model model = net.model(n -> n.op("Relu", n.x()));
    Model wrong = new Net(17).model(n -> n.op("Abs", n.x()));
    EquivalenceCheck comparison =
        new EquivalenceCheck(model, cases(model), List.of()).withUnlikeInputs(true);

    EquivalenceCheck.Finding finding =
        comparison.examine(List.of(() -> Reference.open(wrong)), Precision.FP32, Tolerance.DEFAULT);

    assertThatThrownBy(() -> comparison.accept(finding, "")).hasMessageContaining("other signs");
  }
}
