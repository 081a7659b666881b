package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;

/** A block of GPU memory that has no address yet. Every buffer starts on a 16-byte boundary. */
public sealed interface Buffer {
  ElementType type();

  long count();

  default long bytes() {
    return count() * type().bytes();
  }

  /** An input or output of the model: its address may change with each call. */
  record Edge(String name, boolean isInput, ElementType type, long count) implements Buffer {}

  /**
   * The elements of a constant that {@code gather} picks from {@code offset} on, without gaps.
   *
   * @param scale a power of two by which each is multiplied, to fit a narrow type
   */
  record Weight(Tensor source, long offset, Layout gather, ElementType type, float scale)
      implements Buffer {
    public Weight(Tensor source, long offset, Layout gather, ElementType type) {
      this(source, offset, gather, type, 1);
    }

    @Override
    public long count() {
      return gather.shape().size();
    }
  }

  /** Integers that are zero before each kernel and that each kernel leaves at zero. */
  record Counters() implements Buffer {
    public static final int COUNT = 1024;

    @Override
    public ElementType type() {
      return ElementType.I32;
    }

    @Override
    public long count() {
      return COUNT;
    }
  }

  /** Where kernels report that a call has failed. It is zero until one does. */
  record Status() implements Buffer {
    /** The word that holds 1 + a table's number; the next holds an index that lies outside it. */
    public static final int BAD_INDEX = 0;

    /** The word that is set when a NaN reaches an output. */
    public static final int SHOWN = 2;

    /** The word that is set when a value has left its range, and the outputs may not show it. */
    public static final int HIDDEN = 3;

    public static View word(int word, Shape shape) {
      return new View(new Status(), word, Layout.rowMajor(Shape.of()).broadcast(shape));
    }

    /** Returns an output that keeps nothing, and reports any NaN that is written to it. */
    public static View hidden(Shape shape) {
      return word(HIDDEN, shape);
    }

    @Override
    public ElementType type() {
      return ElementType.I64;
    }

    @Override
    public long count() {
      return 4;
    }
  }

  /** Space in the arena, from its first use to its last. Equal only to itself. */
  final class Temporary implements Buffer {
    private final ElementType type;
    private final long count;

    public Temporary(ElementType type, long count) {
      this.type = type;
      this.count = count;
    }

    @Override
    public ElementType type() {
      return type;
    }

    @Override
    public long count() {
      return count;
    }
  }
}
