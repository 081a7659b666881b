package io.lathe.internal.ops;

import static io.lathe.internal.ops.Operator.family;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators that compute each element from those at the same position, with broadcasting. */
final class ElementwiseShapes {
  private ElementwiseShapes() {}

  static List<Operator> all() {
    return Stream.of(
            family(
                """
                Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Exp Expm1 Log Log1p
                Mish Reciprocal Round Selu Shrink Sign Sin Sinh Softplus Softsign Sqrt Swish Tan
                ThresholdedRelu
                """,
                ElementwiseShapes::unary),
            family(
                "Clip Erf Gelu HardSigmoid HardSwish LeakyRelu Relu Sigmoid Tanh",
                name -> unary(name).asHarmless()),
            family("Ceil Floor", name -> unary(name).keepingElements().asHarmless()),
            family("IsInf IsNaN", name -> unary(name).typed(DataType.BOOL)),
            family(
                "BitShift BitwiseAnd BitwiseOr BitwiseXor Mean Pow Sum",
                name -> Operator.of(name, ElementwiseShapes::broadcastInputs)),
            List.of(Operator.of("PRelu", ElementwiseShapes::prelu)),
            arithmetic(),
            logic(),
            conversions())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Operator> arithmetic() {
    return List.of(
        unary("Abs")
            .asHarmless()
            .computing(
                (call, i, _) -> {
                  Size value = call.input(0).element(i);
                  return pick(isAtLeast(call, value, Size.ZERO), value, value.times(-1));
                }),
        unary("Neg")
            .computing((call, i, _) -> Size.of(0).minus(call.input(0).element(i)))
            .asHarmless(),
        folding("Add", _ -> Size::plus).asHarmless(),
        folding("Sub", _ -> Size::minus).asHarmless(),
        folding("Mul", _ -> Size::times).asHarmless(),
        folding("Div", call -> (a, b) -> divide(call, a, b)),
        // The sign of a remainder depends on an attribute only if an operand is negative.
        folding(
            "Mod",
            call ->
                (a, b) ->
                    call.assumesAtLeast(a, Size.ZERO) && call.assumesAtLeast(b, Size.ONE)
                        ? a.minus(a.floorDiv(b).times(b))
                        : Unknowns.any()),
        folding("Min", call -> (a, b) -> pick(isAtLeast(call, b, a), a, b)).asHarmless(),
        folding("Max", call -> (a, b) -> pick(isAtLeast(call, a, b), a, b)).asHarmless());
  }

  /** Integer division rounds towards zero. */
  private static Size divide(Call call, Size a, Size b) {
    if (call.type(0).isFloat()) {
      return a.exactQuotient(b).filter(_ -> b.isFixed()).orElseThrow(Undecided::new);
    }
    if (a.isFixed() && b.isFixed()) {
      return Size.of(Math.divideExact(a.value(), b.value()));
    }
    if (b.isFixed() && b.value() < 0) {
      return divide(call, a, b.times(-1)).times(-1);
    }
    call.requireAtLeast(b, Size.ONE);
    return a.exactQuotient(b)
        .orElseGet(
            () ->
                pick(
                    isAtLeast(call, a, Size.ZERO),
                    a.floorDiv(b),
                    a.times(-1).floorDiv(b).times(-1)));
  }

  private static List<Operator> logic() {
    return List.of(
        unary("Not")
            .computing((call, i, _) -> Size.ONE.minus(call.input(0).element(i)))
            .asHarmless(),
        predicate("And", _ -> Size::times).asHarmless(),
        predicate("Or", _ -> (a, b) -> a.plus(b).minus(a.times(b))).asHarmless(),
        predicate("Xor", _ -> (a, b) -> a.plus(b).minus(a.times(b).times(2))),
        predicate("Less", call -> (a, b) -> Size.ONE.minus(isAtLeast(call, a, b))).asHarmless(),
        predicate("LessOrEqual", call -> (a, b) -> isAtLeast(call, b, a)).asHarmless(),
        predicate("Greater", call -> (a, b) -> Size.ONE.minus(isAtLeast(call, b, a))).asHarmless(),
        predicate("GreaterOrEqual", call -> (a, b) -> isAtLeast(call, a, b)).asHarmless(),
        predicate("Equal", call -> (a, b) -> equal(call, a, b)).asHarmless(),
        Operator.of("Where", ElementwiseShapes::broadcastInputs)
            .asHarmless()
            .typed(call -> call.type(1))
            .computing((call, _, position) -> select(call, position)));
  }

  private static List<Operator> conversions() {
    return List.of(
        unary("Identity").keepingElements().asHarmless(),
        unary("Cast")
            .typed(call -> call.typeAttribute("to").orElseThrow(Undecided::new))
            .keepingElements(),
        unary("CastLike").typed(call -> call.type(1)).keepingElements(),
        unary("Dropout")
            .typed(call -> call.output() == 1 && call.opset() >= 10 ? DataType.BOOL : call.type(0)),
        Operator.of("QuantizeLinear", ElementwiseShapes::scaled)
            .typed(
                call ->
                    call.has(2)
                        ? call.type(2)
                        : call.typeAttribute("output_dtype").orElse(DataType.UINT8)),
        Operator.of("DequantizeLinear", ElementwiseShapes::scaled)
            .typed(call -> call.typeAttribute("output_dtype").orElseGet(() -> call.type(1))),
        Operator.of("DynamicQuantizeLinear", call -> call.output() == 0 ? call.dims(0) : List.of())
            .typed(call -> call.output() == 1 ? DataType.FLOAT32 : DataType.UINT8));
  }

  /** The scales of a quantizer are one for all, or one for each place or block along an axis. */
  private static List<Size> scaled(Call call) {
    List<Size> dims = call.dims(0);
    List<Size> scales = Undecided.attempt(() -> call.dims(1)).orElse(List.of());
    long block = call.attribute("block_size", 0);
    int axis = Undecided.attempt(() -> call.axis(1)).orElse(-1);
    for (int i = 0; i < dims.size() && !Size.product(scales).is(1); i++) {
      if (block > 0) {
        call.requireDim(1, i, i == axis ? dims.get(i).ceilDiv(block) : dims.get(i));
      } else if (i == axis) {
        call.requireDim(1, 0, dims.get(i));
      }
    }
    return dims;
  }

  /** Defines an operator whose output has its first input's type and shape. */
  static Operator unary(String name) {
    return Operator.of(name, call -> call.dims(0));
  }

  private static Operator folding(String name, Function<Call, BinaryOperator<Size>> operation) {
    return Operator.of(name, ElementwiseShapes::broadcastInputs)
        .computing(
            (call, _, position) ->
                IntStream.range(0, call.inputCount())
                    .mapToObj(input -> call.element(input, position))
                    .reduce(operation.apply(call))
                    .orElseGet(Unknowns::any));
  }

  private static Operator predicate(String name, Function<Call, BinaryOperator<Size>> test) {
    return folding(name, test).typed(DataType.BOOL);
  }

  /** Returns 1 or 0, where that can be decided. */
  private static Size isAtLeast(Call call, Size a, Size b) {
    if (a.isFixed() && b.isFixed()) {
      return a.isAtLeast(b) ? Size.ONE : Size.ZERO;
    }
    int way = call.choose(Guard.atLeast(a, b), Guard.atLeast(b.minus(1), a));
    return way < 0 ? Unknowns.any() : Size.of(1 - way);
  }

  /** Exporters compare a shape with -1 before each Expand, and no axis has that size. */
  static Size equal(Call call, Size a, Size b) {
    if (a.isFixed() && b.isFixed()) {
      return a.equals(b) ? Size.ONE : Size.ZERO;
    }
    int way =
        call.choose(Guard.atLeast(a.minus(1), b), Guard.atLeast(b.minus(1), a), Guard.equal(a, b));
    return way < 0 ? Unknowns.any() : Size.of(way == 2 ? 1 : 0);
  }

  private static Size select(Call call, long[] position) {
    return pick(call.element(0, position), call.element(1, position), call.element(2, position));
  }

  private static Size pick(Size condition, Size ifTrue, Size ifFalse) {
    if (condition.isFixed()) {
      return condition.is(0) ? ifFalse : ifTrue;
    }
    return Unknowns.either(ifTrue, ifFalse);
  }

  private static List<Size> prelu(Call call) {
    List<Size> dims = broadcastInputs(call);
    call.requireBroadcast(1, call.dims(0));
    return dims;
  }

  private static List<Size> broadcastInputs(Call call) {
    return IntStream.range(0, call.inputCount())
        .mapToObj(call::dims)
        .reduce((a, b) -> broadcast(call, a, b))
        .orElseThrow(Undecided::new);
  }

  static List<Size> broadcast(Call call, List<Size> a, List<Size> b) {
    List<Size> shorter = a.size() < b.size() ? a : b;
    List<Size> result = new ArrayList<>(a.size() < b.size() ? b : a);
    for (int i = 0; i < shorter.size(); i++) {
      int axis = result.size() - shorter.size() + i;
      result.set(axis, broadcast(call, result.get(axis), shorter.get(i)));
    }
    return result;
  }

  /** Of two different symbols either may be 1, so without a guard the result is neither. */
  static Size broadcast(Call call, Size a, Size b) {
    if (a.is(1) || b.is(1) || a.equals(b)) {
      return a.is(1) ? b : a;
    }
    int way = call.choose(Guard.equal(a, b), Guard.equal(a, Size.ONE), Guard.equal(b, Size.ONE));
    if (way >= 0) {
      return way == 1 || (way == 0 && b.isFixed()) ? b : a;
    }
    call.requireEqual(a, b);
    if (a.isFixed() != b.isFixed()) {
      return a.isFixed() ? a : b;
    }
    return Unknowns.either(a, b);
  }
}
