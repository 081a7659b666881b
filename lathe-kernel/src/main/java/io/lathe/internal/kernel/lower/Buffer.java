package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;

/** A block of GPU memory that has no address yet. Every buffer starts on a 16-byte boundary. */
public sealed interface Buffer {
  /** Kernels count elements in 32 bits, and round counts up to whole tiles. */
  long MAX_ELEMENTS = Integer.MAX_VALUE - (1 << 20);

  ElementType type();

  /** Returns the number of elements. */
  Size size();

  /** Returns the number of elements, which must be fixed. */
  default long count() {
    return size().value();
  }

  default long bytes() {
    return count() * type().bytes();
  }

  /** An input or output of the model: its address may change with each call. */
  record Edge(String name, boolean isInput, ElementType type, Size size) implements Buffer {}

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
    public Size size() {
      return gather.dims().size();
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
    public Size size() {
      return Size.of(COUNT);
    }
  }

  /** Where kernels report that a call has failed. It is zero until one does. */
  record Status() implements Buffer {
    /**
     * The word that holds 1 + a table's number, and in its upper half the table's length. The next
     * holds an index that lies outside it.
     */
    public static final int BAD_INDEX = 0;

    /** The word that is set when a NaN reaches an output. */
    public static final int SHOWN = 2;

    /** The word that is set when a value has left its range, and the outputs may not show it. */
    public static final int HIDDEN = 3;

    public static View word(int word, Dims shape) {
      return new View(new Status(), word, Layout.rowMajor(Dims.of()).broadcast(shape));
    }

    /** Returns an output that keeps nothing, and reports any NaN that is written to it. */
    public static View hidden(Dims shape) {
      return word(HIDDEN, shape);
    }

    @Override
    public ElementType type() {
      return ElementType.I64;
    }

    @Override
    public Size size() {
      return Size.of(4);
    }
  }

  /** Takes no memory, as each element is its own position. Only a {@link Formula.Index} has it. */
  record Indices() implements Buffer {
    @Override
    public ElementType type() {
      return ElementType.I64;
    }

    @Override
    public Size size() {
      return Size.of(MAX_ELEMENTS);
    }
  }

  /** Space in the arena, from its first use to its last. Equal only to itself. */
  final class Temporary implements Buffer {
    private final ElementType type;
    private final Size size;

    public Temporary(ElementType type, Size size) {
      this.type = type;
      this.size = size;
    }

    @Override
    public ElementType type() {
      return type;
    }

    @Override
    public Size size() {
      return size;
    }
  }
}
