package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A column that feeds one of the model's inputs.
 *
 * @param depth how deeply its arrays nest; a scalar has none
 * @param axes what the model says of a row's shape
 */
record InputColumn(Port port, String name, int index, int depth, List<Dim> axes) {
  static InputColumn of(Port port, StructField field, int index) {
    var element = field.dataType();
    int depth = 0;
    for (; element instanceof ArrayType array; depth++) {
      element = array.elementType();
    }
    if (element instanceof BinaryType || isVector(element)) {
      element = element instanceof BinaryType ? DataTypes.ShortType : DataTypes.DoubleType;
      depth++;
    }
    List<Dim> axes =
        port.type()
            .dims()
            .map(dims -> dims.stream().skip(1).toList())
            .orElse(Collections.nCopies(depth, new Dim.Unknown()));
    InputColumn column = new InputColumn(port, field.name(), index, depth, axes);
    long size = TensorType.of(column.type(), axes).shape().map(Shape::size).orElse(-1L);
    String fault = null;
    if (port.name().endsWith("[*]")) {
      fault = "no column can feed a sequence";
    } else if (!SparkElements.fit(element, column.type())) {
      fault = "cast it";
    } else if (depth != axes.size() && !(depth == 1 && size >= 0) && !(depth == 0 && size == 1)) {
      fault =
          "it needs an array for each axis after the first"
              + (size >= 0 ? ", or a flat one of " + size + " values" : "");
    }
    if (fault != null) {
      throw new BadInputException(
          "the column '%s' is %s, but feeds %s; %s"
              .formatted(field.name(), field.dataType().catalogString(), port, fault));
    }
    return column;
  }

  /** By name, so that this module does not need MLlib. */
  private static boolean isVector(org.apache.spark.sql.types.DataType type) {
    return type instanceof UserDefinedType<?> udt
        && udt.userClass().getName().matches("org\\.apache\\.spark\\.ml(lib)?\\.linalg\\.Vector");
  }

  private DataType type() {
    return port.type().dataType();
  }

  /** Returns the plainest value that this input takes: zeros, and one on each open axis. */
  Cell plainest() {
    return Cell.zeros(
        type(),
        Shape.of(
            axes.stream()
                .mapToLong(dim -> dim instanceof Dim.Fixed(long size) ? size : 1)
                .toArray()));
  }

  /**
   * Reads this column of a row.
   *
   * @param named the sizes that the row has given so far to the model's named axes
   */
  Cell read(Row row, Map<String, Long> named) throws BadRow {
    if (row.isNullAt(index)) {
      throw fault("is null");
    }
    long[] sizes = new long[depth];
    List<@Nullable Object> values = Collections.singletonList(row.get(index));
    for (int axis = 0; axis < depth; axis++) {
      if (values.isEmpty() && axes.get(axis) instanceof Dim.Fixed(long size)) {
        sizes[axis] = size;
      }
      List<@Nullable Object> inner = new ArrayList<>();
      for (int i = 0; i < values.size(); i++) {
        List<?> items = items(present(values.get(i)));
        if (i > 0 && items.size() != sizes[axis]) {
          throw fault(
              "has arrays of %s and of %s values side by side"
                  .formatted(sizes[axis], items.size()));
        }
        sizes[axis] = items.size();
        inner.addAll(items);
      }
      values = inner;
    }
    return cell(shape(Shape.of(sizes), named), values);
  }

  private Shape shape(Shape given, Map<String, Long> named) throws BadRow {
    if (depth != axes.size()) {
      Shape fixed = TensorType.of(type(), axes).shape().orElseThrow();
      if (given.size() != fixed.size()) {
        throw fault("has %s values, but %s takes %s".formatted(given.size(), port, fixed.size()));
      }
      return fixed;
    }
    for (int axis = 0; axis < depth; axis++) {
      long size = given.dim(axis);
      if (axes.get(axis) instanceof Dim.Fixed(long fixed) && size != fixed) {
        throw fault("has the shape %s, but feeds %s".formatted(given, port));
      }
      if (axes.get(axis) instanceof Dim.Symbol(String symbol)) {
        Long earlier = named.putIfAbsent(symbol, size);
        if (earlier != null && earlier != size) {
          throw fault(
              "has %s for '%s', which is %s elsewhere in the row".formatted(size, symbol, earlier));
        }
      }
    }
    return given;
  }

  private Cell cell(Shape shape, List<@Nullable Object> values) throws BadRow {
    byte[] bytes = new byte[Math.toIntExact(type().byteSize(values.size()))];
    ByteBuffer out = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    List<String> strings = new ArrayList<>();
    for (Object each : values) {
      Object value = present(each);
      if (value instanceof String text) {
        strings.add(text);
      } else if (!SparkElements.put(value, type(), out)) {
        throw fault("has %s, which is outside the range of %s".formatted(value, type()));
      }
    }
    return new Cell(type(), shape, MemorySegment.ofArray(bytes), strings);
  }

  private static List<?> items(Object array) {
    return switch (array) {
      case scala.collection.Seq<?> seq -> CollectionConverters.asJava(seq);
      case byte[] bytes ->
          IntStream.range(0, bytes.length).mapToObj(i -> Byte.toUnsignedInt(bytes[i])).toList();
      default -> Arrays.stream(dense(array)).boxed().toList();
    };
  }

  private static double[] dense(Object vector) {
    try {
      return (double[]) vector.getClass().getMethod("toArray").invoke(vector);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read a " + vector.getClass().getName(), e);
    }
  }

  private Object present(@Nullable Object value) throws BadRow {
    if (value == null) {
      throw fault("has a null element");
    }
    return value;
  }

  private BadRow fault(String what) {
    return new BadRow("the column '" + name + "' " + what);
  }
}
