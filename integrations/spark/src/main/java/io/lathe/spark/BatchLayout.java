package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * How a DataFrame's columns meet a model's ports. Making one finds every fault that needs no rows.
 *
 * @param batchRows the most rows in a call
 * @param fixedBatch whether each call must have just that many
 * @param schema the given columns, then the outputs, then any error column
 */
record BatchLayout(
    List<InputColumn> inputs,
    List<OutputColumn> outputs,
    int batchRows,
    boolean fixedBatch,
    StructType schema) {

  static BatchLayout of(Signature signature, StructType given, Options options) {
    options.inputs().keySet().forEach(name -> port(signature.inputs(), "input", name));
    List<InputColumn> inputs = new ArrayList<>();
    for (Port port : signature.inputs()) {
      String column = options.inputs().getOrDefault(port.name(), port.name());
      int[] found =
          IntStream.range(0, given.size())
              .filter(i -> given.apply(i).name().equals(column))
              .toArray();
      if (found.length == 1) {
        inputs.add(InputColumn.of(port, given.apply(found[0]), found[0]));
      } else if (found.length > 1) {
        throw new BadInputException("%s columns are named '%s'".formatted(found.length, column));
      } else if (!port.optional() || options.inputs().containsKey(port.name())) {
        throw new BadInputException(
            "there is no column '%s' for the input '%s', only %s: name one with input(input, column)"
                .formatted(column, port.name(), Arrays.toString(given.fieldNames())));
      }
    }
    List<Port> wanted =
        options.outputs().isEmpty()
            ? signature.outputs()
            : options.outputs().keySet().stream()
                .map(name -> port(signature.outputs(), "output", name))
                .toList();
    Dim batch = BatchAxis.of(inputs.stream().map(InputColumn::port).toList(), wanted);
    List<OutputColumn> outputs = wanted.stream().map(OutputColumn::of).toList();
    StructType schema = given;
    for (OutputColumn output : outputs) {
      String name = output.port().name();
      schema = append(schema, options.outputs().getOrDefault(name, name), output.type());
    }
    if (options.badRows() instanceof BadRows.Keep(String column)) {
      schema = append(schema, column, DataTypes.StringType);
    }
    return batch instanceof Dim.Fixed(long size)
        ? new BatchLayout(inputs, outputs, Math.toIntExact(size), true, schema)
        : new BatchLayout(inputs, outputs, options.batchRows(), false, schema);
  }

  /** Returns a row's value for each input. */
  List<Cell> read(Row row) throws BadRow {
    List<Cell> cells = new ArrayList<>(inputs.size());
    Map<String, Long> named = new HashMap<>();
    for (InputColumn input : inputs) {
      cells.add(input.read(row, named));
    }
    return cells;
  }

  private static Port port(List<Port> ports, String side, String name) {
    return ports.stream()
        .filter(port -> port.name().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "the model has no %s '%s', only %s".formatted(side, name, ports)));
  }

  /** Spark's names ignore case by default, so a near twin would make both columns unreachable. */
  private static StructType append(StructType schema, String column, DataType type) {
    if (Arrays.stream(schema.fieldNames()).anyMatch(column::equalsIgnoreCase)) {
      throw new BadInputException(
          "cannot append the column '%s', as there is one of that name: choose another"
              .formatted(column));
    }
    return schema.add(column, type);
  }
}
