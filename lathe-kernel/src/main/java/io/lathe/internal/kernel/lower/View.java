package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A tensor as strides into a buffer. Channels-last storage, a slice of a Concat, a transpose and a
 * broadcast are all views. Its sizes may be open, and then the methods that give plain numbers
 * refuse it.
 *
 * @param start of the first element, in elements
 */
public record View(Buffer buffer, Size start, Layout layout) {
  /** The widest access that a thread makes, in bytes. */
  public static final int VECTOR_BYTES = 16;

  public View(Buffer buffer, long offset, Layout layout) {
    this(buffer, Size.of(offset), layout);
  }

  public static View temporary(ElementType type, Layout dense) {
    return new View(new Buffer.Temporary(type, dense.dims().size()), 0, dense);
  }

  public static View temporary(ElementType type, Dims dims) {
    return temporary(type, Layout.rowMajor(dims));
  }

  public static View temporary(ElementType type, Shape shape) {
    return temporary(type, Dims.of(shape));
  }

  public static View constant(Tensor tensor, ElementType type) {
    Layout layout = Layout.rowMajor(tensor.shape());
    return new View(new Buffer.Weight(tensor, 0, layout, type), 0, layout);
  }

  public ElementType type() {
    return buffer.type();
  }

  public Dims dims() {
    return layout.dims();
  }

  public boolean isFixed() {
    return start.isFixed() && layout.isFixed();
  }

  public Shape shape() {
    return layout.shape();
  }

  /** Returns the positions of all axes but the last, together. */
  public long rows() {
    return dims().rows().value();
  }

  public long offset() {
    return start.value();
  }

  public long byteOffset() {
    return offset() * type().bytes();
  }

  /** Whether its first element lies on a boundary of the widest access. */
  public boolean startsAligned() {
    return start.knownFactor() * type().bytes() % VECTOR_BYTES == 0;
  }

  public boolean isConstant() {
    return buffer instanceof Buffer.Weight;
  }

  public boolean isStatus() {
    return buffer instanceof Buffer.Status;
  }

  public boolean isEdge() {
    return buffer instanceof Buffer.Edge;
  }

  /** Returns this view of a {@link #constant}, stored row-major in another type at load time. */
  public View repacked(ElementType type) {
    Buffer.Weight weight = (Buffer.Weight) buffer;
    return new View(
        new Buffer.Weight(weight.source(), offset(), layout, type, weight.scale()),
        0,
        Layout.rowMajor(shape()));
  }

  public View permute(int... order) {
    return new View(buffer, start, layout.permute(order));
  }

  public View broadcast(Dims target) {
    return new View(buffer, start, layout.broadcast(target));
  }

  public Optional<View> reshape(Dims target) {
    return layout.reshape(target).map(changed -> new View(buffer, start, changed));
  }

  /** Returns {@code count} positions of an axis, from {@code first} on and {@code step} apart. */
  public View slice(int axis, Size first, Size count, long step) {
    List<Size> steps = new ArrayList<>(layout.steps());
    steps.set(axis, layout.step(axis).times(step));
    return new View(
        buffer,
        start.plus(first.times(layout.step(axis))),
        new Layout(dims().with(axis, count), steps));
  }

  public View slice(int axis, long first, long count, long step) {
    return slice(axis, Size.of(first), Size.of(count), step);
  }

  /** Returns the largest power of two, in elements, on whose multiples all last-axis rows start. */
  public int rowAlignment() {
    long bits = start.knownFactor() | VECTOR_BYTES / type().bytes();
    for (int axis = 0; axis < dims().rank() - 1; axis++) {
      bits |= layout.step(axis).knownFactor();
    }
    return (int) Long.lowestOneBit(bits);
  }

  /** Returns the distance between last-axis rows, if it is even and each row has no gaps. */
  public Optional<Size> rowPitch() {
    List<Layout.Run> rows = layout.runs(0, dims().rank() - 1);
    Size width = dims().dim(-1);
    Size pitch = rows.isEmpty() ? width : rows.getFirst().step();
    boolean even =
        rows.size() <= 1 && pitch.isAtLeast(width) && (width.is(1) || layout.step(-1).is(1));
    return even ? Optional.of(pitch) : Optional.empty();
  }

  @Override
  public String toString() {
    return TaskKey.spell(this);
  }
}
