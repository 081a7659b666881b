package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A launch of a template that is compiled once for all values of some sizes. Its argument starts
 * with those values, and goes on as a {@link Kernel}'s does.
 *
 * @param blocks along x, y and z
 * @param values what the source reads at run time, in the order in which it expects them
 * @param conditions those of the header that depend on the symbols' values
 */
public record OpenKernel(
    Template template,
    String source,
    List<Size> blocks,
    Kernel.Extent threads,
    int sharedBytes,
    List<View> operands,
    List<Boxes> tensors,
    List<Size> values,
    List<Predicate<ToLongFunction<String>>> conditions)
    implements Launch {
  /** A value takes this many 32-bit words: itself, and the two numbers that divide by it. */
  public static final int VALUE_WORDS = 3;

  /** An operand, by its position, with the size, the stride and the box of each axis in turn. */
  public record Boxes(int operand, List<Size> numbers) {
    public Kernel.Boxes at(ToLongFunction<String> symbols) {
      long[] at = numbers.stream().mapToLong(size -> size.evaluate(symbols)).toArray();
      return new Kernel.Boxes(
          operand,
          IntStream.range(0, at.length / 3)
              .mapToObj(i -> new Kernel.Axis(at[3 * i], at[3 * i + 1], at[3 * i + 2]))
              .toList());
    }
  }

  /** Returns how many 64-bit words of the argument so many values take. */
  public static int leadingWords(int values) {
    return Math.ceilDiv(values * VALUE_WORDS, 2);
  }

  /** Writes a value as {@code RunTime} in access.h reads it. */
  public static void encode(int value, int[] words, int at) {
    int shift = value > 1 ? Integer.SIZE - Integer.numberOfLeadingZeros(value - 1) : 0;
    words[at] = value;
    words[at + 1] = value > 0 ? (int) ((((1L << shift) - value) << Integer.SIZE) / value + 1) : 0;
    words[at + 2] = shift;
  }

  /** Returns the most that each of some sizes may be, if this is to be launched. */
  public Map<Size, Long> limits() {
    Map<Size, Long> limits = new HashMap<>();
    for (int axis = 0; axis < blocks.size(); axis++) {
      long most = axis == 0 ? Integer.MAX_VALUE : Space.MAX_MINOR_BLOCKS;
      limits.merge(blocks.get(axis), most, Math::min);
    }
    values.forEach(value -> limits.merge(value, Buffer.MAX_ELEMENTS, Math::min));
    for (View view : operands) {
      long most =
          view.buffer() instanceof Buffer.Counters ? Buffer.Counters.COUNT : Buffer.MAX_ELEMENTS;
      limits.merge(view.dims().size(), most, Math::min);
      limits.merge(view.buffer().size(), most, Math::min);
    }
    return limits;
  }

  /** Returns it as a {@link Kernel}, unless something of it is left to run time. */
  Launch simplified() {
    boolean fixed =
        values.isEmpty()
            && conditions.isEmpty()
            && operands.stream().allMatch(view -> view.isFixed() && view.buffer().size().isFixed())
            && Stream.concat(blocks.stream(), tensors.stream().flatMap(t -> t.numbers.stream()))
                .allMatch(Size::isFixed);
    if (!fixed) {
      return this;
    }
    int[] extent = blocks.stream().mapToInt(size -> (int) size.value()).toArray();
    return new Kernel(
        template,
        source,
        new Kernel.Grid(new Kernel.Extent(extent[0], extent[1], extent[2]), threads, sharedBytes),
        operands,
        tensors.stream().map(boxes -> boxes.at(_ -> 0)).toList());
  }
}
