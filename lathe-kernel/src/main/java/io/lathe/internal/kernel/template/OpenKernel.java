package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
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
    implements TemplateLaunch {
  /** A value takes this many 32-bit words: itself, and the two numbers that divide by it. */
  static final int VALUE_WORDS = 3;

  /** An operand, by its position, with the size, the stride and the box of each axis in turn. */
  public record Boxes(int operand, List<Size> numbers) {}

  /** Returns a launch in this form, whether or not anything of it is left to run time. */
  public static OpenKernel of(TemplateLaunch launch) {
    return switch (launch) {
      case OpenKernel open -> open;
      case Kernel fixed -> {
        Kernel.Extent blocks = fixed.grid().blocks();
        yield new OpenKernel(
            fixed.template(),
            fixed.source(),
            Size.listOf(blocks.x(), blocks.y(), blocks.z()),
            fixed.grid().threads(),
            fixed.sharedBytes(),
            fixed.operands(),
            fixed.tensors().stream().map(OpenKernel::opened).toList(),
            fixed.values().stream().map(Size::of).toList(),
            List.of());
      }
    };
  }

  private static Boxes opened(Kernel.Boxes boxes) {
    return new Boxes(boxes.operand(), Size.listOf(boxes.numbers()));
  }

  /** Returns how many 64-bit words of the argument so many values take. */
  static int leadingWords(int values) {
    return Math.ceilDiv(values * VALUE_WORDS, 2);
  }

  /** Returns the argument's first words, as {@code RunTime} in run_time.cuh reads them. */
  public static long[] encode(long[] values) {
    long[] words = new long[leadingWords(values.length)];
    for (int i = 0; i < values.length; i++) {
      long value = values[i];
      int shift = value > 1 ? Long.SIZE - Long.numberOfLeadingZeros(value - 1) : 0;
      long multiplier = value > 0 ? (((1L << shift) - value) << Integer.SIZE) / value + 1 : 0;
      put(words, VALUE_WORDS * i, value);
      put(words, VALUE_WORDS * i + 1, multiplier);
      put(words, VALUE_WORDS * i + 2, shift);
    }
    return words;
  }

  private static void put(long[] words, int at, long value) {
    words[at / 2] |= Integer.toUnsignedLong((int) value) << (at % 2 * Integer.SIZE);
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
    return fixed ? kernel(Size::value, operands) : this;
  }

  @Override
  public Kernel at(Binding binding) {
    return kernel(binding::value, operands.stream().map(binding::view).toList());
  }

  private Kernel kernel(ToLongFunction<Size> sizes, List<View> views) {
    int[] extent = blocks.stream().mapToInt(size -> (int) sizes.applyAsLong(size)).toArray();
    return new Kernel(
        template,
        source,
        new Kernel.Grid(new Kernel.Extent(extent[0], extent[1], extent[2]), threads, sharedBytes),
        values.stream().map(sizes::applyAsLong).toList(),
        views,
        tensors.stream()
            .map(t -> Kernel.Boxes.of(t.operand, t.numbers.stream().mapToLong(sizes).toArray()))
            .toList());
  }
}
