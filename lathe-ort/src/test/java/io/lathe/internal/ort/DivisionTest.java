package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.node;
import static io.lathe.internal.ort.Sketch.with;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.AttributeProto;
import ai.onnx.proto.OnnxMl.FunctionProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.OperatorSetIdProto;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Without the guard, these tests end the JVM with SIGFPE. */
class DivisionTest {
  private static final String OVERFLOW = "divides the smallest integer by -1";
  private static final Tensor SMALLEST = longs(7, Long.MIN_VALUE);

  private Sketch s = new Sketch();

  private static Tensor longs(long... values) {
    return Tensor.ofLongs(Shape.of(values.length), values);
  }

  private static Tensor integers(DataType type, long... values) {
    if (type == DataType.INT64) {
      return longs(values);
    }
    Tensor ints = Tensor.zeros(type, Shape.of(values.length));
    for (int i = 0; i < values.length; i++) {
      ints.data().setAtIndex(JAVA_INT, i, (int) values[i]);
    }
    return ints;
  }

  private String any(DataType type) {
    return s.input(new TensorType(type, Optional.empty()), Tensor.zeros(type, Shape.of()));
  }

  private static Tensor answer(Plan plan, Map<String, Tensor> inputs) {
    return plan.run(inputs).asMap().firstEntry().getValue();
  }

  private static void assertRefused(Plan plan, Map<String, Tensor> inputs, String message) {
    assertThatThrownBy(() -> plan.run(inputs))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({"Div,INT64,17", "Div,INT32,7", "Mod,INT64,10", "Mod,INT32,21"})
  void onlyThePairWithoutAResultIsRefused(String op, DataType type, int opset) {
    s = new Sketch(opset, 1);
    long min = type == DataType.INT32 ? Integer.MIN_VALUE : Long.MIN_VALUE;
    String a = any(type);
    String b = any(type);
    Model model = s.model(s.op(op, a, b));
    Tensor dividend = integers(type, min, min + 1);
    for (SessionSettings settings : List.of(SessionSettings.UNOPTIMIZED, SessionSettings.SHIPPED)) {
      try (Plan plan = OrtPlan.of(model, settings.withThreads(1))) {
        String error = "node '" + op + "_0' " + OVERFLOW;
        assertRefused(plan, Map.of(a, dividend, b, integers(type, -1, 1)), error);
        assertRefused(plan, Map.of(a, dividend, b, integers(type, -1).reshape(Shape.of())), error);
        assertRefused(plan, Map.of(a, dividend, b, integers(type, 1, 0)), "by zero");
        assertThat(answer(plan, Map.of(a, dividend, b, integers(type, 2, -1))).toLongs())
            .isEqualTo(op.equals("Div") ? new long[] {min / 2, -(min + 1)} : new long[2]);
        assertThat(answer(plan, Map.of(a, integers(type), b, integers(type))).toLongs()).isEmpty();
      }
    }
  }

  @Test
  void constantsAreNotFoldedByLatheOrByOnnxRuntime() {
    OnnxModel model = s.build(s.op("Div", s.constant(SMALLEST), s.longs(-1)));
    Sketch.assertDeclined(
        new Rewriter(new OrtEvaluator()).rewrite(model), "fold-constants", OVERFLOW);
    assertThatThrownBy(
            () -> {
              try (Plan plan = Optimized.open(Model.of(model))) {
                plan.run(Map.of()).close();
              }
            })
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(OVERFLOW);
  }

  @Test
  void aBranchIsRefusedOnlyWhenItIsTaken() {
    String a = any(DataType.INT64);
    String taken = s.input(Sketch.bool(true));
    Node toFloat = node("Cast", "f", "q").withAttribute("to", new Attribute.Int(1));
    String y =
        s.branchOn(
            taken,
            Sketch.branch(node("Div", "q", a, s.longs(-1)), toFloat),
            Sketch.branch(node("Identity", "same", s.scalar(5))));
    try (Plan plan = Optimized.open(s.model(y))) {
      assertRefused(plan, Map.of(a, SMALLEST, taken, Sketch.bool(true)), "'q_node' " + OVERFLOW);
      assertThat(answer(plan, Map.of(a, SMALLEST, taken, Sketch.bool(false))).toFloats())
          .containsExactly(5);
    }
  }

  /** Nothing tells the type of what comes out of a sequence. */
  @Test
  void operandsOfAnUnknownTypeAreToldApartInTheCall() {
    for (DataType type : List.of(DataType.INT64, DataType.FLOAT32)) {
      s = new Sketch();
      String a = any(type);
      String b = any(type);
      String both = s.op("SequenceConstruct", a, b);
      List<String> parts =
          List.of(0L, 1L).stream()
              .map(i -> s.op("SequenceAt", both, s.constant(Tensor.ofLongs(Shape.of(), i))))
              .toList();
      String y = s.op("Cast", with("to", 1), s.op("Div", parts.getFirst(), parts.getLast()));
      try (Plan plan = Optimized.open(s.model(y))) {
        if (type == DataType.INT64) {
          assertRefused(plan, Map.of(a, SMALLEST, b, longs(-1)), OVERFLOW);
          assertThat(answer(plan, Map.of(a, longs(-6, 0), b, longs(-1))).toFloats())
              .containsExactly(6, 0);
        } else {
          var inputs = Map.of(a, Tensor.of(Shape.of(), -0x1p63f), b, Tensor.of(Shape.of(), -1));
          assertThat(answer(plan, inputs).toFloats()).containsExactly(0x1p63f);
        }
      }
    }
  }

  @Test
  void aFunctionThatAnotherCallsIsGuardedWithItsCallersAttributes() {
    String a = any(DataType.INT64);
    String b = any(DataType.INT64);
    AttributeProto by =
        AttributeProto.newBuilder()
            .setName("value_int")
            .setType(AttributeProto.AttributeType.INT)
            .setRefAttrName("by")
            .build();
    ModelProto functions =
        ModelProto.newBuilder()
            .addFunctions(
                function("Outer")
                    .addAttribute("by")
                    .addNode(proto("Constant", "k").addAttribute(by))
                    .addNode(proto("Mul", "scaled", "q", "k"))
                    .addNode(proto("Inner", "r", "p", "scaled").setDomain("own")))
            .addFunctions(function("Inner").addNode(proto("Div", "r", "p", "q")))
            .build();
    String first =
        s.add(new Node("one", "own", "Outer", List.of(a, b), List.of("y"), with("by", 1)));
    s.add(new Node("two", "own", "Outer", List.of(first, b), List.of("z"), with("by", -1)));
    OnnxModel model =
        new OnnxModel(
            10,
            Map.of("", 17, "own", 1),
            s.build(s.op("Cast", with("to", 7), "z")).graph(),
            new Opaque(functions.toByteArray()));
    try (Plan plan = Reference.open(Model.of(ShapeInference.infer(model)))) {
      assertRefused(plan, Map.of(a, SMALLEST, b, longs(1)), OVERFLOW);
      assertThat(answer(plan, Map.of(a, longs(40), b, longs(2))).toLongs()).containsExactly(-10);
    }
  }

  private static FunctionProto.Builder function(String name) {
    return FunctionProto.newBuilder()
        .setDomain("own")
        .setName(name)
        .addAllInput(List.of("p", "q"))
        .addOutput("r")
        .addOpsetImport(OperatorSetIdProto.newBuilder().setVersion(17))
        .addOpsetImport(OperatorSetIdProto.newBuilder().setDomain("own").setVersion(1));
  }

  private static NodeProto.Builder proto(String op, String output, String... inputs) {
    return NodeProto.newBuilder().setOpType(op).addOutput(output).addAllInput(List.of(inputs));
  }

  @Test
  void whatCannotOverflowIsLoadedAsItIs() {
    String a = any(DataType.INT64);
    String x = s.batchInput(2, 3);
    String size = s.op("Gather", s.op("Shape", x), s.longs(0));
    Model safe =
        s.model(
            s.op("Div", x, x),
            s.op("Div", a, s.op("Cast", with("to", 7), s.longs(2, -2))),
            s.op("Div", s.longs(9), a),
            s.op("Mod", a, size));
    assertThat(SessionSettings.SHIPPED.guarded(safe)).isSameAs(safe);
    Model unsafe = s.model(s.op("Div", a, s.op("Neg", size)));
    assertThat(SessionSettings.SHIPPED.guarded(unsafe)).isNotSameAs(unsafe);
  }
}
