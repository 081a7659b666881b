package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Normalizations. Those along the last axes are spelled so that the recognizers fuse them. */
final class NormBodies {
  private NormBodies() {}

  static void enter(Bodies.Table table) {
    table.put("LayerNormalization", b -> lastAxes(b, true));
    table.put("RMSNormalization", b -> lastAxes(b, false));
    table.put("SimplifiedLayerNormalization", b -> lastAxes(b, false));
    table.contrib("SkipLayerNormalization", b -> skip(b, true));
    table.contrib("SkipSimplifiedLayerNormalization", b -> skip(b, false));
    table.contrib("EmbedLayerNormalization", NormBodies::embed);
    table.single("InstanceNormalization", NormBodies::instance);
    table.single("GroupNormalization", NormBodies::group);
    table.put("BatchNormalization", NormBodies::batch);
    table.single("MeanVarianceNormalization", NormBodies::meanVariance);
    table.single("LpNormalization", NormBodies::lp);
    table.single("LRN", NormBodies::localResponse);
  }

  private static BodyValue centered(BodyValue x, long... axes) {
    return x.minus(x.mean(axes));
  }

  private static BodyValue deviation(BodyValue centered, double epsilon, long... axes) {
    return centered.squared().mean(axes).plus(centered.literal(epsilon)).apply("Sqrt");
  }

  private static BodyValue normalized(BodyValue x, boolean centers, double epsilon, long... axes) {
    BodyValue from = centers ? centered(x, axes) : x;
    return from.over(deviation(from, epsilon, axes));
  }

  private static void lastAxes(Body b, boolean centers) {
    BodyValue x = b.real(0);
    long[] axes = x.axesFrom(b.integer("axis", -1));
    float epsilon = b.number("epsilon", 1e-5);
    b.give(0, normalized(x, centers, epsilon, axes).times(b.real(1)).plus(b.optionalReal(2)));
    if (centers) {
      b.give(1, () -> x.mean(axes));
      b.give(2, () -> deviation(centered(x, axes), epsilon, axes).apply("Reciprocal"));
    }
  }

  private static void skip(Body b, boolean centers) {
    BodyValue sum = b.real(0).plus(b.real(1)).plus(b.optionalReal(centers ? 4 : 3));
    require(sum.dims().equals(b.in(0).dims()));
    BodyValue scaled = normalized(sum, centers, b.number("epsilon", 1e-12), -1).times(b.real(2));
    b.give(0, centers ? scaled.plus(b.optionalReal(3)) : scaled);
    b.give(3, sum);
  }

  /** The second result counts the tokens of each sequence. */
  private static void embed(Body b) {
    BodyValue tokens = b.index(0).ofRank(2);
    BodyValue positions =
        b.has(8)
            ? b.real(3).gather(0, b.index(8).fromStart())
            : b.real(3).slice(0, Size.ZERO, tokens.dim(1));
    BodyValue words = b.real(2).gather(0, tokens.fromStart()).plus(positions);
    BodyValue sum = b.has(1) ? words.plus(b.real(4).gather(0, b.index(1).fromStart())) : words;
    b.give(
        0, normalized(sum, true, b.number("epsilon", 1e-12), -1).times(b.real(5)).plus(b.real(6)));
    b.give(
        1,
        () ->
            b.has(7)
                ? b.index(7)
                    .equalTo(b.size(Size.ONE))
                    .cast(DataType.FLOAT32)
                    .sum(1)
                    .squeeze(1)
                    .cast(DataType.INT32)
                : b.scalar(DataType.INT32, 0).expand(Dims.of(tokens.dim(0))));
    b.give(2, sum);
  }

  /**
   * Exporters write a group norm as this operator between two Reshapes. It is done on the image
   * itself, since an image that is stored channels-last would be copied by each Reshape.
   */
  private static BodyValue instance(Body b) {
    BodyValue x = b.real(0);
    Size groups = x.dim(1);
    BodyValue image =
        b.graph
            .producer(b.node.input(0))
            .filter(node -> node.is("Reshape") && b.graph.sizes(node.input(0)).isPresent())
            .map(node -> b.term(node.input(0)).cast(DataType.FLOAT32))
            .filter(source -> source.rank() > 2 && source.dim(0).equals(x.dim(0)))
            .filter(source -> source.dim(1).exactQuotient(groups).isPresent())
            .orElse(x);
    BodyValue y =
        byGroups(
            b,
            image,
            groups,
            b.real(1).reshape(groups, Size.ONE),
            b.real(2).reshape(groups, Size.ONE));
    return y.cast(b.in(0).type()).reshape(x.dims());
  }

  /** Before opset 21, the scale and bias are those of groups, and not of channels. */
  private static BodyValue group(Body b) {
    Size groups = Size.of(b.positive("num_groups"));
    Dims each = Dims.of(groups, b.opset() < 21 ? Size.ONE : b.in(0).dim(1).floorDiv(groups));
    return byGroups(b, b.real(0), groups, b.real(1).reshape(each), b.real(2).reshape(each));
  }

  /** Reads the image three times and writes it once, as one multiply-add for each element. */
  private static BodyValue byGroups(
      Body b, BodyValue x, Size groups, BodyValue scale, BodyValue bias) {
    require(x.rank() > 2);
    Dims grouped = Dims.of(x.dim(0), groups, x.dim(1).floorDiv(groups));
    UnaryOperator<BodyValue> byChannel =
        value -> value.expand(grouped).reshape(x.dim(0), x.dim(1)).trailing(x.rank() - 2);
    BodyValue mean = byChannel.apply(groupMean(x, groups));
    BodyValue variance = groupMean(x.minus(mean).squared(), groups);
    BodyValue factor =
        byChannel.apply(scale.over(variance.plus(b.number("epsilon", 1e-5)).apply("Sqrt")));
    return x.times(factor).plus(byChannel.apply(bias).minus(mean.times(factor)));
  }

  /** The mean of each line comes first, since a few groups alone cannot keep a device busy. */
  private static BodyValue groupMean(BodyValue x, Size groups) {
    Size lines =
        Size.product(x.dims().sizes().subList(2, x.rank() - 1)).times(x.dim(1).floorDiv(groups));
    BodyValue each = x.mean(-1).reshape(x.dim(0), groups, lines);
    return lines.is(1) ? each : each.mean(-1);
  }

  /** The kernel takes constant statistics, one for each channel. */
  private static void batch(Body b) {
    boolean trains = b.flag("training_mode");
    boolean spatial = b.integer("spatial", 1) != 0;
    require(trains || b.node.outputs().size() == 1);
    require(
        trains
            || !spatial
            || b.node.inputs().stream().skip(1).anyMatch(v -> b.graph.constant(v).isEmpty()));
    BodyValue x = b.real(0);
    IntFunction<BodyValue> operand = i -> spatial ? b.real(i).along(1, x) : b.real(i);
    BodyValue mean = operand.apply(3);
    BodyValue variance = operand.apply(4);
    if (trains) {
      long[] axes = LongStream.range(0, x.rank()).filter(axis -> axis != 1).toArray();
      float momentum = b.number("momentum", 0.9);
      mean = x.mean(axes);
      variance = x.minus(mean).squared().mean(axes);
      b.give(1, b.real(3).times(momentum).plus(mean.reshape(x.dim(1)).times(1 - momentum)));
      b.give(2, b.real(4).times(momentum).plus(variance.reshape(x.dim(1)).times(1 - momentum)));
    }
    BodyValue factor =
        operand.apply(1).over(variance.plus(b.number("epsilon", 1e-5)).apply("Sqrt"));
    b.give(0, x.minus(mean).times(factor).plus(operand.apply(2)));
  }

  private static BodyValue meanVariance(Body b) {
    long[] usual = b.flag("across_channels") ? new long[] {0, 1, 2, 3} : new long[] {0, 2, 3};
    long[] axes = b.node.intsAttribute("axes").orElse(usual);
    BodyValue centered = centered(b.real(0), axes);
    return b.integer("normalize_variance", 1) == 0
        ? centered
        : centered.over(centered.squared().mean(axes).apply("Sqrt").plus(1e-9));
  }

  private static BodyValue lp(Body b) {
    long p = b.integer("p", 2);
    require(p <= 2);
    BodyValue norm = ReductionBodies.norm(b.real(0), p, b.integer("axis", -1));
    return norm.cast(DataType.BOOL).select(b.real(0).over(norm), b.scalar(0));
  }

  private static BodyValue localResponse(Body b) {
    BodyValue x = b.real(0);
    long size = b.positive("size");
    require(size % 2 == 1);
    BodyValue squares = x.squared().pad(1, Size.of(size / 2), Size.of(size / 2), 0);
    BodyValue sum =
        LongStream.range(0, size)
            .mapToObj(first -> squares.slice(1, Size.of(first), x.dim(1)))
            .reduce(BodyValue::plus)
            .orElseThrow();
    BodyValue scale = sum.times(b.number("alpha", 1e-4) / (double) size).plus(b.number("bias", 1));
    return x.over(scale.pow(b.number("beta", 0.75)));
  }
}
