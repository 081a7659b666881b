package io.lathe.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.ops.FusedOps;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Attention over packed sequences of these lengths. The oracle lacks the operator, and gets plain
 * attention with a mask in its place.
 */
public record PackedCases(
    long heads, long size, long valueSize, boolean causal, List<Integer> lengths) {
  public PackedCases(long heads, long size, long valueSize, boolean causal, int... lengths) {
    this(heads, size, valueSize, causal, IntStream.of(lengths).boxed().toList());
  }

  static List<ModelCase> all() {
    return List.of(
        new PackedCases(2, 16, 24, false, 5, 70, 1, 33).build("packed attention"),
        new PackedCases(2, 6, 5, true, 3, 35, 1).build("packed causal attention with odd heads"));
  }

  /** The first input has the tokens, and the operands are parts of one projection of it. */
  public ModelCase build(String name) {
    ModelCase packed = build(name, false);
    return new ModelCase(name, packed.model(), packed.inputs(), build(name, true).model());
  }

  /** Returns the first token of each sequence, and then the number of tokens. */
  public int[] offsets() {
    int[] offsets =
        IntStream.concat(IntStream.of(0), lengths.stream().mapToInt(length -> length)).toArray();
    Arrays.parallelPrefix(offsets, Integer::sum);
    return offsets;
  }

  private ModelCase build(String name, boolean masked) {
    Net n = new Net(1);
    int[] offsets = offsets();
    int tokens = offsets[lengths.size()];
    String projected = n.linear(n.input(tokens, 8), heads * (2 * size + valueSize));
    List<String> parts =
        n.split(projected, 1, heads * size, heads * size, heads * valueSize).stream()
            .map(part -> n.op("Reshape", part, n.longs(tokens, heads, -1)))
            .toList();
    Tensor bounds = Tensor.zeros(DataType.INT32, Shape.of(offsets.length));
    IntStream.range(0, offsets.length)
        .forEach(b -> bounds.data().setAtIndex(JAVA_INT, b, offsets[b]));
    String given = n.input(bounds);
    float scale = (float) (1 / Math.sqrt((double) size));
    String attributes = "scale=%s causal=%s".formatted(scale, causal ? 1 : 0);
    String mixed =
        masked
            ? masked(n, parts, scale)
            : n.inDomain(
                FusedOps.LATHE,
                "PackedAttention",
                attributes,
                parts.get(0),
                parts.get(1),
                parts.get(2),
                given);
    return n.build(name, n.named("mixed", n.with("LeakyRelu", "alpha=0.5", mixed)));
  }

  private String masked(Net n, List<String> parts, float scale) {
    int[] offsets = offsets();
    int tokens = offsets[lengths.size()];
    float[] mask = new float[tokens * tokens];
    Arrays.fill(mask, Float.NEGATIVE_INFINITY);
    for (int b = 0; b < lengths.size(); b++) {
      for (int t = offsets[b]; t < offsets[b + 1]; t++) {
        Arrays.fill(
            mask, t * tokens + offsets[b], t * tokens + (causal ? t + 1 : offsets[b + 1]), 0);
      }
    }
    Function<String, String> swap = x -> n.with("Transpose", "perm=1,0,2", x);
    String dots =
        n.op("MatMul", swap.apply(parts.get(0)), n.with("Transpose", "perm=1,2,0", parts.get(1)));
    String scores =
        n.op(
            "Add",
            n.op("Mul", dots, n.scalar(scale)),
            n.constant(Tensor.of(Shape.of(tokens, tokens), mask)));
    return swap.apply(n.op("MatMul", n.op("Softmax", scores), swap.apply(parts.get(2))));
  }
}
