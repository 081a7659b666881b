package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.required;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Operators on quantized integers. Each computes in floats, between a DequantizeLinear of its
 * operands and a QuantizeLinear of its result.
 */
final class QuantizedBodies {
  /** A float32 holds any sum of so many products of two bytes exactly. */
  private static final long EXACT_TERMS = (1 << 24) / (255 * 255);

  private QuantizedBodies() {}

  static void enter(Bodies.Table table) {
    table.put("DynamicQuantizeLinear", QuantizedBodies::dynamic);
    table.single("DequantizeLinear", QuantizedBodies::dequantizeBlocks);
    table.single("MatMulInteger", b -> exactly(b, b.in(0).dim(-1)));
    table.single("ConvInteger", b -> exactly(b, b.in(1).dims().with(0, Size.ONE).size()));
    table.single("Cast", QuantizedBodies::castOfProduct);
    table.single("QLinearMatMul", b -> quantized(b, scaled(b, 0, -2).matMul(scaled(b, 3, -1)), 6));
    table.single("QLinearConv", QuantizedBodies::conv);
    table.singleContrib("QGemm", QuantizedBodies::gemm);
    table.singleContrib(
        "MatMulIntegerToFloat",
        b -> product(b, centered(b, 0, 4, -2), b.real(2), 3, 5).plus(b.optionalReal(6)));
    table.singleContrib("DynamicQuantizeMatMul", QuantizedBodies::dynamicMatMul);
    for (String op : List.of("Add", "Mul")) {
      table.singleContrib(
          "QLinear" + op, b -> quantized(b, b.op(op, scaled(b, 0, 0), scaled(b, 3, 0)), 6));
    }
    for (String op : List.of("Sigmoid", "LeakyRelu", "AveragePool", "GlobalAveragePool")) {
      table.singleContrib("QLinear" + op, b -> unary(b, op));
    }
    table.singleContrib("QLinearConcat", QuantizedBodies::concat);
  }

  /** A value on a grid of 256 steps that spans it and has 0 on it. */
  private record Grid(BodyValue steps, BodyValue scale, BodyValue zero) {
    static Grid of(BodyValue x) {
      Body b = x.body();
      require(!x.dims().isEmpty());
      BodyValue low = b.op("Min", extreme("ReduceMin", x), b.scalar(0));
      BodyValue span = b.op("Max", extreme("ReduceMax", x), b.scalar(0)).minus(low);
      BodyValue scale = span.cast(DataType.BOOL).select(span.over(255), b.scalar(1));
      BodyValue none = b.scalar(DataType.UINT8, 0);
      BodyValue zero = b.op("QuantizeLinear", low.apply("Neg"), scale, none);
      return new Grid(b.op("QuantizeLinear", x, scale, zero), scale, zero);
    }

    /** Rows come first, since a single result cannot keep a device busy. */
    private static BodyValue extreme(String op, BodyValue x) {
      BodyValue rows = x.rank() > 1 ? x.reduce(op, -1) : x;
      return rows.reduce(op, LongStream.range(0, x.rank()).toArray()).reshape();
    }
  }

  private static void dynamic(Body b) {
    Grid grid = Grid.of(b.real(0));
    b.give(0, grid.steps);
    b.give(1, grid.scale);
    b.give(2, grid.zero);
  }

  private static BodyValue dynamicMatMul(Body b) {
    Grid grid = Grid.of(b.real(0));
    BodyValue steps = grid.steps.cast(DataType.FLOAT32).minus(grid.zero.cast(DataType.FLOAT32));
    return product(b, steps, grid.scale, 2, 3).plus(b.optionalReal(4));
  }

  private static BodyValue product(
      Body b, BodyValue steps, BodyValue scale, int weightScale, int weightZero) {
    BodyValue sums = steps.matMul(centered(b, 1, weightZero, -1));
    return sums.times(scale.times(b.real(weightScale)));
  }

  /** Returns an operand less its zero point, which is one for all or lies along an axis. */
  private static BodyValue centered(Body b, int input, int zero, long axis) {
    return centered(b.in(input), b.has(zero) ? Optional.of(b.in(zero)) : Optional.empty(), axis);
  }

  private static BodyValue centered(BodyValue x, Optional<BodyValue> zero, long axis) {
    BodyValue steps = x.cast(DataType.FLOAT32);
    return zero.map(point -> steps.minus(spread(point, axis, x).cast(DataType.FLOAT32)))
        .orElse(steps);
  }

  private static BodyValue spread(BodyValue parameter, long axis, BodyValue x) {
    return parameter.rank() > 1 ? parameter : parameter.along(axis, x);
  }

  /** Returns the value of an operand whose scale and zero point follow it. */
  private static BodyValue scaled(Body b, int input, long axis) {
    BodyValue scale = spread(b.in(input + 1).cast(DataType.FLOAT32), axis, b.in(input));
    return centered(b, input, input + 2, axis).times(scale);
  }

  /** Rounds to the scale that is the given operand, and to the zero point that follows it. */
  private static BodyValue quantized(Body b, BodyValue x, int scale) {
    BodyValue zero = b.has(scale + 1) ? b.in(scale + 1).reshape() : b.in(0).literal(0);
    return b.op("QuantizeLinear", x, b.in(scale).cast(DataType.FLOAT32).reshape(), zero);
  }

  private static BodyValue exactly(Body b, Size terms) {
    require(
        Size.of(EXACT_TERMS).isAtLeast(terms)
            && !b.graph.readers(b.node.output()).stream().anyMatch(QuantizedBodies::castsToFloat));
    return sums(b, b.node).cast(DataType.INT32);
  }

  private static boolean castsToFloat(Node node) {
    return node.is("Cast") && node.intAttribute("to", 0) == DataType.FLOAT32.onnxCode();
  }

  /** Sums that become floats at once need not be exact, however many terms they have. */
  private static BodyValue castOfProduct(Body b) {
    require(castsToFloat(b.node));
    Optional<Node> layer = b.graph.producer(b.node.input(0));
    return sums(
        b, required(layer.filter(node -> node.is("MatMulInteger") || node.is("ConvInteger"))));
  }

  private static BodyValue sums(Body b, Node layer) {
    BiFunction<Integer, Integer, BodyValue> operand =
        (i, axis) -> {
          Optional<BodyValue> zero =
              layer.hasInput(i + 2) ? Optional.of(b.term(layer.input(i + 2))) : Optional.empty();
          return centered(b.term(layer.input(i)), zero, axis);
        };
    return layer.is("MatMulInteger")
        ? operand.apply(0, -2).matMul(operand.apply(1, -1))
        : b.op("Conv", layer.attributes(), operand.apply(0, 1), operand.apply(1, 0));
  }

  /** The bias counts in the product of the two scales. */
  private static BodyValue conv(Body b) {
    BodyValue sums =
        b.op("Conv", b.attributes(ProductBodies.WINDOW), scaled(b, 0, 1), scaled(b, 3, 0));
    return quantized(b, b.has(8) ? sums.plus(bias(b, 8).along(1, sums)) : sums, 6);
  }

  private static BodyValue gemm(Body b) {
    BodyValue left = b.flag("transA") ? scaled(b, 0, 1).swap(0, 1) : scaled(b, 0, 0);
    BodyValue right = b.flag("transB") ? scaled(b, 3, 0).swap(0, 1) : scaled(b, 3, 1);
    BodyValue sums = left.ofRank(2).matMul(right.ofRank(2));
    BodyValue y = (b.has(6) ? sums.plus(bias(b, 6)) : sums).times(b.number("alpha", 1));
    return b.has(7) ? quantized(b, y, 7) : y;
  }

  private static BodyValue bias(Body b, int input) {
    return b.in(input).cast(DataType.FLOAT32).times(b.real(1).times(b.real(4)));
  }

  private static BodyValue unary(Body b, String op) {
    require(!b.flag("channels_last"));
    Map<String, Attribute> attributes = new HashMap<>(b.node.attributes());
    attributes.remove("channels_last");
    return quantized(b, b.op(op, attributes, scaled(b, 0, 0)), 3);
  }

  private static BodyValue concat(Body b) {
    BodyValue[] parts =
        IntStream.iterate(2, i -> i < b.node.inputs().size(), i -> i + 3)
            .mapToObj(i -> scaled(b, i, 0))
            .toArray(BodyValue[]::new);
    require(b.has(1));
    return quantized(b, b.concat(b.in(2).axis(b.integer("axis", 0)), parts), 0);
  }

  /** The kernel takes one scale, or one for each position of an axis. */
  private static BodyValue dequantizeBlocks(Body b) {
    long block = b.positive("block_size");
    BodyValue x = b.in(0);
    int axis = x.axis(b.integer("axis", 1));
    BodyValue blocks = b.range(x.dim(axis), 0).over((double) block);
    Optional<BodyValue> zero =
        b.has(2)
            ? Optional.of(b.in(2).cast(DataType.FLOAT32).gather(axis, blocks))
            : Optional.empty();
    return centered(x, zero, axis).times(b.real(1).gather(axis, blocks));
  }
}
