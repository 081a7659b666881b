package io.lathe.internal.ops;

import static io.lathe.internal.ops.Operator.family;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators that make a tensor from sizes and attributes, not from another's elements. */
final class GeneratorOps {
  private GeneratorOps() {}

  static List<Operator> all() {
    return Stream.of(
            List.of(
                Operator.of("Shape", call -> Size.listOf(selectedDims(call).size()))
                    .typed(DataType.INT64)
                    .computing((call, index, _) -> selectedDims(call).get((int) index)),
                Operator.of("Size", _ -> List.of())
                    .typed(DataType.INT64)
                    .computing((call, _, _) -> Size.product(call.dims(0))),
                Operator.of("ConstantOfShape", call -> call.values(0))
                    .typed(call -> fill(call).dataType())
                    .computing((call, _, _) -> Fact.of(fill(call)).element(0)),
                Operator.of("Range", call -> List.of(rangeLength(call)))
                    .computing(
                        (call, i, _) -> call.scalar(0).plus(call.scalar(2).times(Size.of(i)))),
                Operator.of("OneHot", GeneratorOps::oneHot).typed(call -> call.type(2))),
            family(
                "RandomNormal RandomUniform",
                name ->
                    Operator.of(name, GeneratorOps::shapeAttribute)
                        .typed(call -> call.typeAttribute("dtype").orElse(DataType.FLOAT32))),
            family(
                "Bernoulli EyeLike RandomNormalLike RandomUniformLike",
                name ->
                    ElementwiseShapes.unary(name)
                        .typed(call -> call.typeAttribute("dtype").orElseGet(() -> call.type(0)))))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Size> shapeAttribute(Call call) {
    return Size.listOf(call.node().intsAttribute("shape").orElseThrow(Undecided::new));
  }

  private static List<Size> selectedDims(Call call) {
    int rank = call.rank(0);
    long start = call.attribute("start", 0);
    long end = call.attribute("end", rank);
    int from = Math.clamp(start < 0 ? start + rank : start, 0, rank);
    return call.dims(0).subList(from, Math.clamp(end < 0 ? end + rank : end, from, rank));
  }

  private static Tensor fill(Call call) {
    return call.node()
        .attribute("value", Attribute.Dense.class)
        .map(Attribute.Dense::value)
        .orElseGet(() -> Tensor.of(Shape.of(), 0));
  }

  private static Size rangeLength(Call call) {
    return Undecided.attempt(
            () ->
                call.type(0).isFloat() && hasConstantOperands(call)
                    ? floatRangeLength(call)
                    : integerRangeLength(call))
        .orElseGet(Unknowns::any);
  }

  private static boolean hasConstantOperands(Call call) {
    return IntStream.range(0, 3).allMatch(input -> call.input(input).constant().isPresent());
  }

  private static Size integerRangeLength(Call call) {
    Size length = call.scalar(1).minus(call.scalar(0)).ceilDiv(call.scalar(2).value());
    if (length.isFixed()) {
      return length.max(Size.ZERO);
    }
    Undecided.unless(call.assumesAtLeast(length, Size.ZERO));
    return length;
  }

  /** Runtimes round in different precisions, so a length counts only where they all agree. */
  private static Size floatRangeLength(Call call) {
    double span = number(call, 1) - number(call, 0);
    double step = number(call, 2);
    double length = Math.ceil(span / step);
    Undecided.unless(Double.isFinite(length));
    if (call.type(0) != DataType.FLOAT64) {
      Undecided.unless(length == Math.ceil((float) span / step));
      Undecided.unless(length == Math.ceil((float) span / (float) step));
    }
    return Size.of((long) Math.max(0, length));
  }

  private static double number(Call call, int input) {
    Tensor tensor = call.constant(input);
    Undecided.unless(tensor.shape().size() == 1);
    return tensor.getDouble(0);
  }

  private static List<Size> oneHot(Call call) {
    List<Size> dims = call.dims(0);
    Size depth =
        Undecided.attempt(
                () -> call.type(1).isFloat() ? Size.of((long) number(call, 1)) : call.scalar(1))
            .orElseGet(Unknowns::any);
    dims.add(Call.axis(call.attribute("axis", -1), dims.size() + 1), depth);
    return dims;
  }
}
