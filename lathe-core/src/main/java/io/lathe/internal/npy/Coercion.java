package io.lathe.internal.npy;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.BadInputException;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Consumer;

/** Bridges the gap between the types that NumPy picks by default and those that a model takes. */
public final class Coercion {
  private static final Set<DataType> FLOATS = Set.of(DataType.FLOAT32, DataType.FLOAT64);
  private static final Set<DataType> INTEGERS = Set.of(DataType.INT32, DataType.INT64);

  private Coercion() {}

  /**
   * Converts between float32 and float64, between int32 and int64, and to the types that NumPy
   * lacks, with one notice for each tensor. Any other mismatch is left for {@link Signature#check}
   * to report.
   *
   * @throws BadInputException if a value is outside the range of the model's type
   */
  public static SequencedMap<String, Tensor> toSignature(
      Signature signature, Map<String, Tensor> given, Consumer<String> notices) {
    SequencedMap<String, Tensor> tensors = new LinkedHashMap<>(given);
    tensors.replaceAll(
        (name, tensor) -> {
          DataType from = tensor.dataType();
          DataType wanted = signature.input(name).map(port -> port.type().dataType()).orElse(from);
          if (!convertible(from, wanted)) {
            return tensor;
          }
          Tensor converted =
              wanted.isNarrow() ? narrow(name, tensor, wanted) : convert(name, tensor, wanted);
          notices.accept(
              "input '%s' was converted from %s to %s, which the model takes"
                  .formatted(name, from, wanted));
          return converted;
        });
    return tensors;
  }

  /** Widens each tensor of a type that NumPy lacks to float32 or int32, exactly, with a notice. */
  public static SequencedMap<String, Tensor> toNumpy(
      Map<String, Tensor> outputs, Consumer<String> notices) {
    SequencedMap<String, Tensor> tensors = new LinkedHashMap<>(outputs);
    tensors.replaceAll(
        (name, tensor) -> {
          if (!tensor.dataType().isNarrow()) {
            return tensor;
          }
          DataType wide = tensor.dataType().isFloat() ? DataType.FLOAT32 : DataType.INT32;
          notices.accept(
              "'%s' is written as %s with the same values, as NumPy has no %s"
                  .formatted(name, wide, tensor.dataType()));
          return convert(name, tensor, wide);
        });
    return tensors;
  }

  private static boolean convertible(DataType from, DataType to) {
    if (to.isNarrow()) {
      return from != to && (to.isFloat() ? from.isFloat() : from.name().contains("INT"));
    }
    return from != to && (FLOATS.contains(from) ? FLOATS : INTEGERS).containsAll(Set.of(from, to));
  }

  private static Tensor narrow(String name, Tensor from, DataType type) {
    try {
      return Tensor.ofNarrow(type, from.shape(), from::getDouble);
    } catch (BadInputException e) {
      throw new BadInputException("in input '" + name + "', " + e.getMessage(), e);
    }
  }

  private static Tensor convert(String name, Tensor from, DataType type) {
    Tensor to = Tensor.zeros(type, from.shape());
    for (long i = 0; i < from.shape().size(); i++) {
      switch (type) {
        case FLOAT32 -> to.data().setAtIndex(JAVA_FLOAT, i, (float) from.getDouble(i));
        case FLOAT64 -> to.data().setAtIndex(JAVA_DOUBLE, i, from.getDouble(i));
        case INT32 -> to.data().setAtIndex(JAVA_INT, i, (int) from.getLong(i));
        default -> to.data().setAtIndex(JAVA_LONG, i, from.getLong(i));
      }
      boolean overflowed =
          type.isFloat()
              ? Double.isInfinite(to.getDouble(i)) && Double.isFinite(from.getDouble(i))
              : to.getLong(i) != from.getLong(i);
      if (overflowed) {
        String value = type.isFloat() ? "" + from.getDouble(i) : "" + from.getLong(i);
        throw new BadInputException(
            "input '%s' holds %s, which does not fit the model's %s".formatted(name, value, type));
      }
    }
    return to;
  }
}
