package io.lathe.internal.ops;

import static io.lathe.internal.ops.Operator.family;

import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators that compute each element from those at the same position, with broadcasting. */
final class ElementwiseShapes {
  private ElementwiseShapes() {}

  static List<Operator> all() {
    return Stream.of(
            family(
                """
                Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh Elu Erf Exp
                Expm1 Floor Gelu HardSigmoid HardSwish LeakyRelu Log Log1p Mish Reciprocal Relu
                Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh
                ThresholdedRelu
                """,
                ElementwiseShapes::unary),
            family("IsInf IsNaN", name -> unary(name).typed(DataType.BOOL)),
            family(
                "BitShift BitwiseAnd BitwiseOr BitwiseXor Mean Pow PRelu Sum",
                name -> Operator.of(name, ElementwiseShapes::broadcastInputs)),
            arithmetic(),
            logic(),
            conversions())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Operator> arithmetic() {
    return List.of(
        unary("Neg").computing((call, i, _) -> Size.of(0).minus(call.input(0).element(i))),
        folding("Add", Size::plus),
        folding("Sub", Size::minus),
        folding("Mul", Size::times),
        folding("Div", (a, b) -> a.isFixed() ? a.combine(b, Math::divideExact) : a.dividedBy(b)),
        // The sign of a remainder depends on an attribute only if an operand is negative.
        folding(
            "Mod",
            (a, b) ->
                a.isNonNegative() && b.isNonNegative() ? a.combine(b, Math::floorMod) : Size.ANY),
        folding("Min", (a, b) -> a.same(b) ? a : a.combine(b, Math::min)),
        folding("Max", (a, b) -> a.same(b) ? a : a.combine(b, Math::max)));
  }

  private static List<Operator> logic() {
    return List.of(
        unary("Not").computing((call, i, _) -> Size.ONE.minus(call.input(0).element(i))),
        predicate("And", (a, b) -> a & b),
        predicate("Or", (a, b) -> a | b),
        predicate("Xor", (a, b) -> a ^ b),
        predicate("Less", (a, b) -> a < b ? 1 : 0),
        predicate("LessOrEqual", (a, b) -> a <= b ? 1 : 0),
        predicate("Greater", (a, b) -> a > b ? 1 : 0),
        predicate("GreaterOrEqual", (a, b) -> a >= b ? 1 : 0),
        folding("Equal", ElementwiseShapes::equal).typed(DataType.BOOL),
        Operator.of("Where", ElementwiseShapes::broadcastInputs)
            .typed(call -> call.type(1))
            .computing((call, _, position) -> select(call, position)));
  }

  private static List<Operator> conversions() {
    return List.of(
        unary("Identity").keepingElements(),
        unary("Cast")
            .typed(call -> call.typeAttribute("to").orElseThrow(Undecided::new))
            .keepingElements(),
        unary("CastLike").typed(call -> call.type(1)).keepingElements(),
        unary("Dropout")
            .typed(call -> call.output() == 1 && call.opset() >= 10 ? DataType.BOOL : call.type(0)),
        unary("QuantizeLinear")
            .typed(
                call ->
                    call.has(2)
                        ? call.type(2)
                        : call.typeAttribute("output_dtype").orElse(DataType.UINT8)),
        unary("DequantizeLinear")
            .typed(call -> call.typeAttribute("output_dtype").orElseGet(() -> call.type(1))),
        Operator.of("DynamicQuantizeLinear", call -> call.output() == 0 ? call.dims(0) : List.of())
            .typed(call -> call.output() == 1 ? DataType.FLOAT32 : DataType.UINT8));
  }

  /** Defines an operator whose output has its first input's type and shape. */
  static Operator unary(String name) {
    return Operator.of(name, call -> call.dims(0));
  }

  private static Operator folding(String name, BinaryOperator<Size> operation) {
    return Operator.of(name, ElementwiseShapes::broadcastInputs)
        .computing(
            (call, _, position) ->
                IntStream.range(0, call.inputCount())
                    .mapToObj(input -> call.element(input, position))
                    .reduce(operation)
                    .orElse(Size.ANY));
  }

  private static Operator predicate(String name, LongBinaryOperator test) {
    return folding(name, (a, b) -> a.combine(b, test)).typed(DataType.BOOL);
  }

  /** Exporters compare a shape with -1 before each Expand, and no axis has that size. */
  private static Size equal(Size a, Size b) {
    if ((a.isNonNegative() && b.isNegative()) || (a.isNegative() && b.isNonNegative())) {
      return Size.of(false);
    }
    return a.same(b) ? Size.of(true) : a.combine(b, (x, y) -> x == y ? 1 : 0);
  }

  private static Size select(Call call, long[] position) {
    Size condition = call.element(0, position);
    return condition.isFixed()
        ? call.element(condition.is(0) ? 2 : 1, position)
        : call.element(1, position).or(call.element(2, position));
  }

  private static List<Size> broadcastInputs(Call call) {
    return IntStream.range(0, call.inputCount())
        .mapToObj(call::dims)
        .reduce(ElementwiseShapes::broadcast)
        .orElseThrow(Undecided::new);
  }

  static List<Size> broadcast(List<Size> a, List<Size> b) {
    List<Size> shorter = a.size() < b.size() ? a : b;
    List<Size> result = new ArrayList<>(a.size() < b.size() ? b : a);
    for (int i = 0; i < shorter.size(); i++) {
      int axis = result.size() - shorter.size() + i;
      result.set(axis, broadcast(result.get(axis), shorter.get(i)));
    }
    return result;
  }

  /** Of two different symbols either may be 1, so the result is neither. */
  static Size broadcast(Size a, Size b) {
    if (a.is(1) || b.is(1)) {
      return a.is(1) ? b : a;
    }
    if (a.isFixed() != b.isFixed()) {
      return a.isFixed() ? a : b;
    }
    return a.or(b);
  }
}
