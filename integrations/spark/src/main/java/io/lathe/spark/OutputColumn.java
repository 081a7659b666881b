package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.model.Port;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.math.BigDecimal;
import java.util.Arrays;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * One of the model's outputs as a column: an array for each axis after the first, or one flat array
 * if the model does not declare its rank.
 */
record OutputColumn(Port port, DataType type) {
  static OutputColumn of(Port port) {
    if (port.optional() || port.name().endsWith("[*]")) {
      throw unfit(port);
    }
    DataType type =
        switch (port.type().dataType()) {
          case BOOL -> DataTypes.BooleanType;
          case STRING -> DataTypes.StringType;
          case FLOAT64 -> DataTypes.DoubleType;
          case INT64, UINT32 -> DataTypes.LongType;
          case UINT64 -> DataTypes.createDecimalType(20, 0);
          case COMPLEX64, COMPLEX128 -> throw unfit(port);
          default -> port.type().dataType().isFloat() ? DataTypes.FloatType : DataTypes.IntegerType;
        };
    for (int axis = port.type().dims().map(dims -> dims.size() - 1).orElse(1); axis > 0; axis--) {
      type = DataTypes.createArrayType(type, false);
    }
    return new OutputColumn(port, type);
  }

  private static BadInputException unfit(Port port) {
    return new BadInputException(
        "no column can hold the output %s: name the others with output(output, column)"
            .formatted(port));
  }

  /** Checks that a call on so many rows has given what the model declares. */
  void check(Tensor tensor, int rows) {
    Shape shape = tensor.shape();
    if (shape.rank() == 0
        || shape.dim(0) != rows
        || tensor.dataType() != port.type().dataType()
        || port.type().dims().filter(dims -> dims.size() != shape.rank()).isPresent()) {
      throw new LatheException(
          "the output %s is %s for a batch of %s, so it cannot be shared out among the rows"
              .formatted(port, tensor, rows));
    }
  }

  /** Copies one row's share to the heap, in a form that Spark's encoder takes. */
  Object read(Tensor tensor, int row) {
    long[] all = tensor.shape().toArray();
    long each = tensor.shape().size() / all[0];
    long[] sizes =
        port.type().dims().isPresent() ? Arrays.copyOfRange(all, 1, all.length) : new long[] {each};
    return nest(tensor, sizes, 0, row);
  }

  /** Returns the block at a row-major position among all those that begin at this axis. */
  private static Object nest(Tensor tensor, long[] sizes, int axis, long position) {
    if (axis == sizes.length) {
      return element(tensor, position);
    }
    Object[] items = new Object[Math.toIntExact(sizes[axis])];
    Arrays.setAll(items, i -> nest(tensor, sizes, axis + 1, position * items.length + i));
    return items;
  }

  private static Object element(Tensor tensor, long index) {
    return switch (tensor.dataType()) {
      case BOOL -> tensor.getLong(index) != 0;
      case STRING -> tensor.strings().get(Math.toIntExact(index));
      case FLOAT64 -> tensor.getDouble(index);
      case INT64, UINT32 -> tensor.getLong(index);
      case UINT64 -> new BigDecimal(Long.toUnsignedString(tensor.getLong(index)));
      default -> {
        if (tensor.dataType().isFloat()) {
          yield (float) tensor.getDouble(index);
        }
        yield (int) tensor.getLong(index);
      }
    };
  }
}
