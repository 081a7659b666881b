package io.lathe.internal.ops;

import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;

/**
 * What holds of a tensor value in every call.
 *
 * @param constant the contents, if the model states them
 * @param elements the contents in row-major order, if this is a small computed tensor of whole
 *     numbers
 */
record Fact(
    DataType type, Optional<List<Size>> dims, Optional<Tensor> constant, List<Size> elements) {

  /** Keeps the work for each node bounded. */
  private static final int MAX_RANK = 64;

  Fact {
    dims = dims.filter(all -> all.size() <= MAX_RANK);
  }

  static Fact of(DataType type, Optional<List<Size>> dims) {
    return new Fact(type, dims, Optional.empty(), List.of());
  }

  static Fact of(TensorType type) {
    return of(type, AnyCall.INSTANCE);
  }

  static Fact of(TensorType type, Assumptions assumptions) {
    return of(
        type.dataType(), type.dims().map(all -> all.stream().map(assumptions::size).toList()));
  }

  static Fact of(Tensor constant) {
    return new Fact(
        constant.dataType(),
        Optional.of(Size.listOf(constant.shape().toArray())),
        Optional.of(constant),
        List.of());
  }

  /** Whether this has one of the types in which models compute shapes. */
  boolean isIntegral() {
    return type == DataType.INT64 || type == DataType.INT32 || type == DataType.BOOL;
  }

  boolean hasFixedShape() {
    return dims.filter(all -> all.stream().allMatch(Size::isFixed)).isPresent();
  }

  Size element(long index) {
    if (isIntegral() && constant.isPresent()) {
      Tensor tensor = constant.orElseThrow();
      Undecided.unless(index < tensor.shape().size());
      return Size.of(tensor.getLong(index));
    }
    if (!isIntegral()) {
      return wholeElement(index);
    }
    return index < elements.size() ? elements.get((int) index) : Unknowns.any();
  }

  /** No symbol can stand for an unknown float, since symbols are integers. */
  private Size wholeElement(long index) {
    if (index < elements.size()) {
      return elements.get((int) index);
    }
    Tensor tensor = constant.filter(_ -> ExactFloats.isTracked(type)).orElseThrow(Undecided::new);
    Undecided.unless(index < tensor.shape().size());
    double value = tensor.getDouble(index);
    Undecided.unless(value == Math.rint(value) && Math.abs(value) <= (double) ExactFloats.LIMIT);
    return Size.of((long) value);
  }

  Fact withElements(List<Size> values) {
    return new Fact(type, dims, constant, values);
  }

  Fact withRankOnly() {
    return of(type, dims.map(all -> Unknowns.axes(all.size())));
  }

  TensorType toType(Assumptions assumptions) {
    return new TensorType(type, dims.map(all -> all.stream().map(assumptions::dim).toList()));
  }
}
