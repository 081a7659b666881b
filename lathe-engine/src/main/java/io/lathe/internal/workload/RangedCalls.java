package io.lathe.internal.workload;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.workload.SizeDistribution.Bin;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.SizeRange;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The calls of a case that has ranges. Each is made anew, and is the same on every run. */
public final class RangedCalls {
  private static final int BITS = 12;

  /** After this many draws they repeat. */
  public static final int DRAWS = 1 << BITS;

  /** Moves each draw off the lower edge of its slice of the sizes. */
  private static final int SCRAMBLE = 0x555;

  /** With more variables than this, not every one gets a corner of its own. */
  private static final int MAX_CORNERS = 3;

  /** The shapes of the inputs that the user named, and how full the masks are. */
  private record Point(Map<String, Shape> named, @Nullable Double fill) {
    long elements() {
      return named.values().stream().mapToLong(Shape::size).sum();
    }
  }

  private final SizeDistribution sizes;
  private final TiedAxes axes;
  private final CallMaker maker;
  private final Map<String, InputRole> roles;
  private final Point typical;
  private final Map<String, ShapeRange> ranges = new LinkedHashMap<>();
  private final List<Point> bySize;

  RangedCalls(
      Signature signature, SizeDistribution sizes, CallMaker maker, Map<String, InputRole> roles) {
    this.sizes = sizes;
    this.axes = new TiedAxes(signature, sizes);
    this.maker = maker;
    this.roles = roles;
    List<Bin> bins =
        sizes.bins().stream()
            .sorted(Comparator.comparingLong(bin -> middle(bin).elements()))
            .toList();
    this.typical = middle(quantile(bins, 0.5));
    Map<String, Shape> largest = maker.complete(at(_ -> 1, false).named());
    maker
        .complete(at(_ -> 0, false).named())
        .forEach(
            (input, least) ->
                ranges.put(
                    input,
                    sizes
                        .ranges()
                        .getOrDefault(input, between(least, requireNonNull(largest.get(input))))));
    SplittableRandom random = new SplittableRandom(8);
    this.bySize =
        IntStream.range(0, sizes.varies() ? DRAWS : 0)
            .mapToObj(
                i -> {
                  Bin bin = quantile(bins, (i + 0.5) / DRAWS);
                  double[] position = random.doubles(axes.count()).toArray();
                  return new Point(axes.shapes(bin.ranges(), v -> position[v], false), bin.fill());
                })
            .sorted(Comparator.comparingLong(Point::elements))
            .toList();
  }

  private static Bin quantile(List<Bin> bins, double level) {
    double total = bins.stream().mapToDouble(Bin::weight).sum();
    return bins.get(Quantiles.index(bins.size(), i -> bins.get(i).weight(), total, level));
  }

  private static ShapeRange between(Shape one, Shape other) {
    return new ShapeRange(
        IntStream.range(0, one.rank())
            .mapToObj(
                i ->
                    SizeRange.of(
                        Math.min(one.dim(i), other.dim(i)), Math.max(one.dim(i), other.dim(i))))
            .toList());
  }

  private Point middle(Bin bin) {
    return new Point(axes.shapes(bin.ranges(), _ -> 0.5, false), bin.fill());
  }

  private Point at(IntToDoubleFunction position, boolean odd) {
    return new Point(axes.shapes(sizes.ranges(), position, odd), typical.fill());
  }

  public SizeDistribution distribution() {
    return sizes;
  }

  /** Returns the range of every input, also of those that follow the ones that the user named. */
  public Map<String, ShapeRange> ranges() {
    return ranges;
  }

  /** Returns a call from the middle of the distribution. */
  Map<String, Tensor> typical() {
    return make(typical, 1);
  }

  public Map<String, Tensor> smallest() {
    return make(at(_ -> 0, false), 1);
  }

  public Map<String, Tensor> largest() {
    return make(at(_ -> 1, false), 1);
  }

  /**
   * Returns the calls to verify on: both ends, each variable at its most with the others at their
   * least, odd sizes between, and the real call if there is one.
   */
  public List<Map<String, Tensor>> probes() {
    List<Point> points = new ArrayList<>(List.of(at(_ -> 0, false), at(_ -> 1, false)));
    IntStream.range(0, Math.min(axes.count(), MAX_CORNERS))
        .forEach(most -> points.add(at(v -> v == most ? 1 : 0, false)));
    // Neighbouring variables get different sizes, so that a plan that swaps two is found out.
    points.add(at(v -> v % 2 == 0 ? 0.13 : 0.21, true));
    points.add(at(v -> v % 2 == 0 ? 0.37 : 0.71, true));
    return Stream.concat(points.stream().distinct().map(point -> make(point, 2)), real().stream())
        .toList();
  }

  /** Returns the user's call whose values the others have, unless they are seeded. */
  public Optional<Map<String, Tensor>> real() {
    return maker instanceof ResizedCalls resized ? Optional.of(resized.real()) : Optional.empty();
  }

  /** Returns both ends, and the middle of each quarter of the distribution. */
  public List<Map<String, Tensor>> spread() {
    List<Map<String, Tensor>> calls = new ArrayList<>(List.of(smallest()));
    DoubleStream.of(0.125, 0.375, 0.625, 0.875)
        .forEach(level -> calls.add(make(bySize.get((int) (level * DRAWS)), 1)));
    calls.add(largest());
    return calls;
  }

  /**
   * Returns a call from the distribution. The draws are stratified by size: 2 in a row hold one
   * from each half, 4 one from each quarter and so on, so that few of them cost what many would.
   */
  public Map<String, Tensor> draw(int number) {
    int index = (Integer.reverse(number) >>> (Integer.SIZE - BITS)) ^ SCRAMBLE;
    return make(bySize.get(index), number);
  }

  /** Whether an input is a mask whose rows differ in length. */
  boolean isRagged(String input) {
    List<SizeRange> own = requireNonNull(ranges.get(input)).axes();
    return roles.get(input) instanceof InputRole.Mask
        && own.size() == 2
        && (sizes.hasFill() || !own.getLast().isExact());
  }

  private Map<String, Tensor> make(Point point, long seed) {
    Map<String, Tensor> call = maker.make(maker.complete(point.named()), seed);
    call.replaceAll(
        (input, own) ->
            isRagged(input) && (Fill.isReal(own.dataType()) || Fill.isInteger(own.dataType()))
                ? RaggedMask.of(
                    own.dataType(), own.shape(), point.fill(), new SplittableRandom(seed))
                : own);
    return call;
  }
}
