package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.required;
import static io.lathe.internal.decompose.Body.with;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.LongStream;

/** Reductions and pools that are a sum, a mean or a maximum between two element-wise steps. */
final class ReductionBodies {
  /** What each reduction gives for no elements at all. */
  private static final Map<String, Double> OF_NOTHING =
      Map.of(
          "ReduceSum",
          0.0,
          "ReduceProd",
          1.0,
          "ReduceMax",
          Double.NEGATIVE_INFINITY,
          "ReduceMin",
          Double.POSITIVE_INFINITY);

  private interface Reducer {
    BodyValue of(BodyValue x, long[] axes);
  }

  private ReductionBodies() {}

  static void enter(Bodies.Table table) {
    Map<String, Reducer> reducers =
        Map.of(
            "ReduceL1", (x, axes) -> norm(x, 1, axes),
            "ReduceL2", (x, axes) -> norm(x, 2, axes),
            "ReduceSumSquare", (x, axes) -> reduce("ReduceSum", x.squared(), axes),
            "ReduceLogSum", (x, axes) -> reduce("ReduceSum", x, axes).apply("Log"),
            "ReduceLogSumExp", ReductionBodies::logSumExp);
    reducers.forEach((name, reducer) -> table.single(name, b -> reduction(b, reducer)));
    for (String name : OF_NOTHING.keySet()) {
      table.single(name, ReductionBodies::ofNothing);
    }
    table.single("GlobalLpPool", b -> norm(b.real(0), b.integer("p", 2), b.in(0).axesFrom(2)));
    table.single("LpPool", ReductionBodies::lpPool);
    table.single("Hardmax", b -> overRows(b, ReductionBodies::hardmax));
    table.single("Softmax", ReductionBodies::oldSoftmax);
    table.single("LogSoftmax", ReductionBodies::oldSoftmax);
  }

  private static BodyValue reduction(Body b, Reducer reducer) {
    BodyValue x = b.real(0);
    long[] axes = b.integers("axes", 1).orElse(new long[0]);
    if (axes.length == 0 && !b.flag("noop_with_empty_axes")) {
      axes = LongStream.range(0, x.rank()).toArray();
    }
    BodyValue reduced = reducer.of(x, axes);
    if (b.integer("keepdims", 1) != 0) {
      return reduced;
    }
    return reduced.squeeze(axes);
  }

  /** These reductions have kernels, which need elements to read. */
  private static BodyValue ofNothing(Body b) {
    require(b.in(0).dims().isEmpty() && !required(b.graph.sizes(b.node.output())).isEmpty());
    return reduction(b, (x, axes) -> reduce(b.node.op(), x, axes));
  }

  private static BodyValue reduce(String op, BodyValue x, long[] axes) {
    if (!x.dims().isEmpty()) {
      return x.reduce(op, axes);
    }
    Dims kept = x.dims();
    for (long axis : axes) {
      kept = kept.with(x.axis(axis), Size.ONE);
    }
    require(!kept.isEmpty());
    return x.literal(Objects.requireNonNull(OF_NOTHING.get(op))).expand(kept);
  }

  static BodyValue norm(BodyValue x, long p, long... axes) {
    require(p > 0);
    return root(reduce("ReduceSum", power(x, p), axes), p);
  }

  private static BodyValue power(BodyValue x, long p) {
    return p == 2 ? x.squared() : x.apply("Abs").pow((double) p);
  }

  private static BodyValue root(BodyValue x, long p) {
    return p == 2 ? x.apply("Sqrt") : x.pow(1.0 / (double) p);
  }

  /** An infinite maximum is not taken away, as that would give NaN. */
  private static BodyValue logSumExp(BodyValue x, long[] axes) {
    BodyValue peak = reduce("ReduceMax", x, axes);
    BodyValue shift = peak.filled(peak.apply("Abs").greater(Float.MAX_VALUE), 0);
    return reduce("ReduceSum", x.minus(shift).apply("Exp"), axes).apply("Log").plus(shift);
  }

  /** With ceil_mode, a mean divides the last window by less than the kernel's size. */
  private static BodyValue lpPool(Body b) {
    long p = b.integer("p", 2);
    long taps = Shape.of(required(b.node.intsAttribute("kernel_shape"))).size();
    Map<String, Attribute> window = b.attributes("auto_pad kernel_shape pads strides");
    window.putAll(with("count_include_pad", 1));
    if (b.node.intsAttribute("dilations").stream()
        .flatMapToLong(LongStream::of)
        .anyMatch(d -> d != 1)) {
      require(b.opset() >= 19);
      window.putAll(b.attributes("dilations"));
    }
    require(p > 0 && !b.flag("ceil_mode"));
    return root(b.op("AveragePool", window, power(b.real(0), p)).times((double) taps), p);
  }

  private static BodyValue hardmax(BodyValue x, int axis) {
    Body b = x.body();
    BodyValue first = b.op("ArgMax", with("axis", axis), x);
    return b.range(x.dim(axis), x.rank() - 1 - axis).equalTo(first).cast(x.type());
  }

  /** Only a softmax that spans several axes needs a body. */
  private static BodyValue oldSoftmax(Body b) {
    require(b.opset() < 13);
    BodyValue x = b.in(0);
    require(LongStream.of(x.axesFrom(b.integer("axis", 1))).skip(1).anyMatch(a -> !x.dim(a).is(1)));
    return overRows(b, (rows, axis) -> rows.softmax(b.node.op(), axis));
  }

  /** Before opset 13, a row is made of all axes from the given one on. */
  private static BodyValue overRows(Body b, BiFunction<BodyValue, Integer, BodyValue> function) {
    BodyValue x = b.real(0);
    if (b.opset() >= 13) {
      return function.apply(x, x.axis(b.integer("axis", -1)));
    }
    int axis = x.axis(b.integer("axis", 1));
    Size row = Size.product(x.dims().sizes().subList(axis, x.rank()));
    return function.apply(x.reshape(x.dims().then(axis, row)), axis).reshape(x.dims());
  }
}
