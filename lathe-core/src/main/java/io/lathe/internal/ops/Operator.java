package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * All that Lathe knows about one standard operator, at every opset from 7.
 *
 * @param type an output's element type
 * @param shape an output's sizes
 * @param element one element of an output, for operators with which models compute shapes
 * @param harmless whether it is cheap, element-wise, and has a value for all operands
 */
record Operator(
    String name,
    Function<Call, DataType> type,
    Function<Call, List<Size>> shape,
    Optional<Element> element,
    boolean harmless) {

  /** Tensors that hold shapes are smaller than this. */
  private static final long MAX_TRACKED_ELEMENTS = 64;

  /** Computes an element, given both its row-major index and its position along each axis. */
  @FunctionalInterface
  interface Element {
    Size at(Call call, long index, long[] position);
  }

  /** Defines an operator whose outputs have its first input's element type. */
  static Operator of(String name, Function<Call, List<Size>> shape) {
    return new Operator(name, call -> call.type(0), shape, Optional.empty(), false);
  }

  /** Defines several operators alike; their names are separated by white space. */
  static List<Operator> family(String names, Function<String, Operator> definition) {
    return Stream.of(names.strip().split("\\s+", -1)).map(definition).toList();
  }

  Operator typed(Function<Call, DataType> rule) {
    return new Operator(name, rule, shape, element, harmless);
  }

  Operator typed(DataType fixed) {
    return typed(_ -> fixed);
  }

  /** Marks the outputs after the first as int64 indices. */
  Operator withIndices() {
    return typed(call -> call.output() == 0 ? type.apply(call) : DataType.INT64);
  }

  Operator computing(Element rule) {
    return new Operator(name, type, shape, Optional.of(rule), harmless);
  }

  Operator asHarmless() {
    return new Operator(name, type, shape, element, true);
  }

  /** Marks an operator whose output has its first input's elements in the same order. */
  Operator keepingElements() {
    return computing((call, index, _) -> call.input(0).element(index));
  }

  /** Marks an operator whose output has its first input's rank, even if no size is known. */
  Operator keepingRank() {
    return new Operator(
        name,
        type,
        call ->
            Undecided.attempt(() -> shape.apply(call)).orElseGet(() -> Unknowns.axes(call.rank(0))),
        element,
        harmless);
  }

  /** Returns nothing if not even the element type follows from what is known of the inputs. */
  Optional<Fact> infer(Call call) {
    return Undecided.attempt(() -> type.apply(call))
        .map(dataType -> Fact.of(dataType, Undecided.attempt(() -> dims(call))))
        .map(
            fact ->
                element.isPresent() && isTracked(call, fact)
                    ? Undecided.attempt(() -> fact.withElements(elements(call, fact))).orElse(fact)
                    : fact);
  }

  /** Only a guard can keep an open size within what a float holds exactly. */
  private static boolean isTracked(Call call, Fact fact) {
    return fact.isIntegral()
        || (ExactFloats.isTracked(fact.type()) && call.assumptions() instanceof GuardedCall);
  }

  private List<Size> dims(Call call) {
    return shape.apply(call).stream().map(call.assumptions()::axis).toList();
  }

  private List<Size> elements(Call call, Fact fact) {
    List<Size> dims = fact.dims().orElseThrow(Undecided::new);
    long count = Size.product(dims).value();
    Undecided.unless(count <= MAX_TRACKED_ELEMENTS);
    return LongStream.range(0, count)
        .mapToObj(index -> element.orElseThrow().at(call, index, position(index, dims)))
        .map(value -> narrow(call, value, fact.type()))
        .toList();
  }

  private static long[] position(long index, List<Size> dims) {
    long[] position = new long[dims.size()];
    long rest = index;
    for (int axis = position.length - 1; axis >= 0; axis--) {
      position[axis] = rest % dims.get(axis).value();
      rest /= dims.get(axis).value();
    }
    return position;
  }

  /** Converts as Cast does, short of overflow. Without guards, an open size is taken to fit. */
  private static Size narrow(Call call, Size value, DataType type) {
    return switch (type) {
      case BOOL -> Size.ONE.minus(ElementwiseShapes.equal(call, value, Size.ZERO));
      case INT32 -> fitsInt(call, value) ? value : Unknowns.any();
      case FLOAT32, FLOAT64 -> {
        call.requireAtLeast(Size.of(ExactFloats.LIMIT), value);
        call.requireAtLeast(value, Size.of(-ExactFloats.LIMIT));
        yield value;
      }
      default -> value;
    };
  }

  private static boolean fitsInt(Call call, Size value) {
    return value.isFixed()
        ? value.value() == (int) value.value()
        : call.assumptions().admit(Guard.atLeast(Size.of(Integer.MAX_VALUE), value))
            && call.assumptions().admit(Guard.atLeast(value, Size.of(Integer.MIN_VALUE)));
  }
}
