package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Derives calls of the same shapes whose values are of a sort that a sample may lack. */
public final class OtherValues {
  private static final long LARGER = 16;
  private static final double HUGE = 0x1p18;
  private static final double TINY = 0x1p-20;

  /** Far enough that FP16 cannot count it, and within what a rotary model is trained on. */
  private static final long FAR = 4000;

  private static final Set<DataType> SIGNED =
      Set.of(DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64);

  private final Map<String, InputRole> roles;
  private final Set<String> fragile;
  private final long positions;

  /** The reference computes 16-bit floats in 32 bits, so it hides that such a model overflows. */
  private final boolean hasHalves;

  public OtherValues(Graph graph) {
    roles = Roles.of(graph);
    fragile = Roles.fragile(graph);
    positions = Math.min(Sequences.longest(graph), FAR);
    hasHalves = graph.types().values().stream().anyMatch(t -> t.dataType() == DataType.FLOAT16);
  }

  public List<Variation> of(Map<String, Tensor> call) {
    List<Variation> all = new ArrayList<>();
    all.add(new Variation(Kind.PLACES, List.of(() -> moved(call, true), () -> moved(call, false))));
    all.add(data(Kind.SIGNS, call, OtherValues::ofOneSign, true));
    if (!hasHalves) {
      all.add(data(Kind.LARGER, call, tensor -> mapped(tensor, x -> x * LARGER), true));
      all.add(data(Kind.HUGE, call, tensor -> peakingAt(HUGE, tensor), false));
      all.add(data(Kind.TINY, call, tensor -> peakingAt(TINY, tensor), false));
    }
    return all;
  }

  /** Whether an input's values must stay as they are, with none repeated. */
  boolean isFragile(String input) {
    return fragile.contains(input);
  }

  /** Makes the rows of a call differ that resizing has repeated, and pads them unequally. */
  Map<String, Tensor> refreshed(Map<String, Tensor> call) {
    SplittableRandom random = new SplittableRandom(6);
    return changed(
        call,
        (role, tensor) ->
            switch (role) {
              case InputRole.Data _ when Fill.isReal(tensor.dataType()) ->
                  mapped(tensor, x -> x * random.nextDouble(0.5, 1));
              case InputRole.Index(long limit) -> indices(tensor, limit, false, random);
              case InputRole.Mask _ -> padded(tensor);
              case InputRole.Positions _ -> numbered(tensor, 0);
              case InputRole.Data _, InputRole.Setting _, InputRole.Steering _ -> tensor;
            });
  }

  private Map<String, Tensor> moved(Map<String, Tensor> call, boolean boldly) {
    SplittableRandom random = new SplittableRandom(5);
    return changed(
        call,
        (role, tensor) ->
            switch (role) {
              case InputRole.Index(long limit) -> indices(tensor, limit, boldly, random);
              case InputRole.Mask _ -> masked(tensor, _ -> random.nextInt(3) == 0 ? 1 : 0);
              case InputRole.Positions _ when boldly ->
                  numbered(
                      tensor,
                      Math.min(positions, Fill.capacity(tensor.dataType())) - rowOf(tensor));
              default -> tensor;
            });
  }

  /** Integers may be indices in a way that no role shows, so a second attempt leaves them. */
  private Variation data(
      Kind kind, Map<String, Tensor> call, UnaryOperator<Tensor> change, boolean integersToo) {
    List<Supplier<Map<String, Tensor>>> attempts = new ArrayList<>();
    if (integersToo && call.values().stream().anyMatch(t -> SIGNED.contains(t.dataType()))) {
      attempts.add(() -> data(call, change, SIGNED));
    }
    attempts.add(() -> data(call, change, Set.of()));
    return new Variation(kind, attempts);
  }

  private Map<String, Tensor> data(
      Map<String, Tensor> call, UnaryOperator<Tensor> change, Set<DataType> integers) {
    return changed(
        call,
        (role, tensor) ->
            role instanceof InputRole.Data
                    && (Fill.isReal(tensor.dataType()) || integers.contains(tensor.dataType()))
                ? change.apply(tensor)
                : tensor);
  }

  private Map<String, Tensor> changed(
      Map<String, Tensor> call, BiFunction<InputRole, Tensor, Tensor> change) {
    Map<String, Tensor> changed = new LinkedHashMap<>(call);
    changed.replaceAll(
        (name, tensor) -> {
          DataType type = tensor.dataType();
          InputRole role = roles.get(name);
          boolean numeric = !type.isNarrow() && (Fill.isReal(type) || Fill.isInteger(type));
          return role == null || !numeric || isFragile(name) || tensor.shape().size() == 0
              ? tensor
              : change.apply(role, tensor);
        });
    return changed;
  }

  /** A tensor that has a positive value becomes all negative, and any other all positive. */
  private static Tensor ofOneSign(Tensor tensor) {
    double sign =
        LongStream.range(0, tensor.shape().size()).anyMatch(i -> tensor.getDouble(i) > 0) ? -1 : 1;
    return mapped(tensor, x -> x == 0 ? 0 : sign * Math.abs(x));
  }

  private static Tensor peakingAt(double peak, Tensor tensor) {
    Summary summary = Summary.of(tensor);
    double now = Math.max(-summary.min(), summary.max());
    return now > 0 ? mapped(tensor, x -> x / now * peak) : tensor;
  }

  private static Tensor mapped(Tensor tensor, DoubleUnaryOperator change) {
    DataType type = tensor.dataType();
    if (Fill.isReal(type)) {
      return Fill.reals(type, tensor.shape(), i -> change.applyAsDouble(tensor.getDouble(i)));
    }
    long most = Fill.capacity(type) - 1;
    return Fill.integers(
        type,
        tensor.shape(),
        i -> Math.clamp((long) change.applyAsDouble(tensor.getDouble(i)), -most, most));
  }

  /** Draws from the whole table, with its last row, and also counts from its end if it may. */
  private static Tensor indices(
      Tensor tensor, long limit, boolean negative, SplittableRandom random) {
    DataType type = tensor.dataType();
    long rows = Math.min(limit, Fill.capacity(type));
    long least = negative && SIGNED.contains(type) ? -rows : 0;
    return Fill.integers(
        type, tensor.shape(), i -> i == 0 ? rows - 1 : random.nextLong(least, rows));
  }

  private static Tensor numbered(Tensor tensor, long first) {
    long row = rowOf(tensor);
    return Fill.integers(tensor.dataType(), tensor.shape(), i -> Math.max(first, 0) + i % row);
  }

  private static Tensor padded(Tensor mask) {
    long row = rowOf(mask);
    return masked(mask, i -> i % row >= row - row * (i / row % 3) / 3 ? 1 : 0);
  }

  /**
   * Gives a mask its second value wherever {@code hole} is 1, but at the start of no row. That
   * works whichever of the two hides, and for masks that are added.
   */
  private static Tensor masked(Tensor mask, LongUnaryOperator hole) {
    long row = rowOf(mask);
    double first = mask.getDouble(0);
    double second =
        LongStream.range(0, mask.shape().size())
            .mapToDouble(mask::getDouble)
            .filter(value -> value != first)
            .findFirst()
            .orElse(first == 0 ? 1 : 0);
    return Fill.isReal(mask.dataType())
        ? Fill.reals(
            mask.dataType(),
            mask.shape(),
            i -> i % row > 0 && hole.applyAsLong(i) == 1 ? second : first)
        : Fill.integers(
            mask.dataType(),
            mask.shape(),
            i -> (long) (i % row > 0 && hole.applyAsLong(i) == 1 ? second : first));
  }

  private static long rowOf(Tensor tensor) {
    return tensor.shape().rank() == 0 ? 1 : tensor.shape().dim(-1);
  }
}
