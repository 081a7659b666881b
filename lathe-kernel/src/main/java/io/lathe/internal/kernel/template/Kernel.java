package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.View;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A launch of a template, whose argument is a struct of its operands' addresses.
 *
 * @param source the template with the constants and hooks of this launch
 * @param values the sizes that the source reads at run time, which precede the addresses
 * @param tensors descriptions for the copy engine, which follow the addresses in the struct
 */
public record Kernel(
    Template template,
    String source,
    Grid grid,
    List<Long> values,
    List<View> operands,
    List<Boxes> tensors)
    implements TemplateLaunch {

  /** An operand, by its position, from which boxes are copied. The innermost axis is the first. */
  public record Boxes(int operand, List<Axis> axes) {
    /** Takes the size, the stride and the box of each axis in turn. */
    public static Boxes of(int operand, long[] numbers) {
      List<Axis> axes = new ArrayList<>();
      for (int i = 0; i < numbers.length; i += 3) {
        axes.add(new Axis(numbers[i], numbers[i + 1], numbers[i + 2]));
      }
      return new Boxes(operand, axes);
    }

    /** Returns the size, the stride and the box of each axis in turn. */
    public long[] numbers() {
      return axes.stream().flatMapToLong(a -> LongStream.of(a.size, a.stride, a.box)).toArray();
    }
  }

  public record Axis(long size, long stride, long box) {}

  public record Extent(int x, int y, int z) {
    public long count() {
      return (long) x * y * z;
    }

    boolean isPositive() {
      return x > 0 && y > 0 && z > 0;
    }
  }

  /** The launch's shape. On the CPU a block is a job. {@code sharedBytes} are the dynamic ones. */
  public record Grid(Extent blocks, Extent threads, int sharedBytes) {}

  @Override
  public int sharedBytes() {
    return grid.sharedBytes;
  }
}
