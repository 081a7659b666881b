package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A tensor as strides into a buffer. Channels-last storage, a slice of a Concat, a transpose and a
 * broadcast are all views.
 *
 * @param offset of the first element, in elements
 */
public record View(Buffer buffer, long offset, Layout layout) {
  /** The widest access that a thread makes, in bytes. */
  public static final int VECTOR_BYTES = 16;

  public static View temporary(ElementType type, Layout dense) {
    return new View(new Buffer.Temporary(type, dense.shape().size()), 0, dense);
  }

  public static View temporary(ElementType type, Shape shape) {
    return temporary(type, Layout.rowMajor(shape));
  }

  public static View constant(Tensor tensor, ElementType type) {
    Layout layout = Layout.rowMajor(tensor.shape());
    return new View(new Buffer.Weight(tensor, 0, layout, type), 0, layout);
  }

  public ElementType type() {
    return buffer.type();
  }

  public Shape shape() {
    return layout.shape();
  }

  /** Returns the positions of all axes but the last, together. */
  public long rows() {
    return shape().size() / shape().dim(-1);
  }

  public long byteOffset() {
    return offset * type().bytes();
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
        new Buffer.Weight(weight.source(), offset, layout, type, weight.scale()),
        0,
        Layout.rowMajor(shape()));
  }

  public View permute(int... order) {
    return new View(buffer, offset, layout.permute(order));
  }

  public View broadcast(Shape target) {
    return new View(buffer, offset, layout.broadcast(target));
  }

  public Optional<View> reshape(Shape target) {
    return layout.reshape(target).map(changed -> new View(buffer, offset, changed));
  }

  /** Returns {@code count} positions of an axis, from {@code start} on and {@code step} apart. */
  public View slice(int axis, long start, long count, long step) {
    long[] dims = shape().toArray();
    dims[axis] = count;
    List<Long> strides = new ArrayList<>(layout.strides());
    strides.set(axis, layout.stride(axis) * step);
    return new View(
        buffer, offset + start * layout.stride(axis), new Layout(Shape.of(dims), strides));
  }

  /** Returns the largest power of two, in elements, on whose multiples all last-axis rows start. */
  public int rowAlignment() {
    long bits = offset | VECTOR_BYTES / type().bytes();
    for (int axis = 0; axis < shape().rank() - 1; axis++) {
      bits |= layout.stride(axis);
    }
    return (int) Long.lowestOneBit(bits);
  }

  /** Returns the distance between last-axis rows, if it is even and each row has no gaps. */
  public Optional<Long> rowPitch() {
    List<Layout.Run> rows = layout.runs(0, shape().rank() - 1);
    long width = shape().dim(-1);
    long pitch = rows.isEmpty() ? width : rows.getFirst().stride();
    boolean even = rows.size() <= 1 && pitch >= width && (width == 1 || layout.stride(-1) == 1);
    return even ? Optional.of(pitch) : Optional.empty();
  }

  @Override
  public String toString() {
    return TaskKey.spell(this);
  }
}
