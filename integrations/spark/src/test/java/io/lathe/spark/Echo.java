package io.lathe.spark;

import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import scala.jdk.javaapi.CollectionConverters;

/** A plan whose output {@code y} is its input {@code x}, and which notes the shape of each call. */
final class Echo implements Plan {
  final List<Shape> calls = new ArrayList<>();
  UnaryOperator<Tensor> function = UnaryOperator.identity();
  private final Signature signature;

  /** Takes a type as in {@code float32 n 3}. */
  Echo(String type) {
    signature = new Signature(ports("x " + type), ports("y " + type));
  }

  /** Reads ports as in {@code ids int64 n 3; extra? bool ...}, where the second is optional. */
  static List<Port> ports(String text) {
    return Stream.of(text.split("; ", -1)).map(port -> port(List.of(port.split(" ", -1)))).toList();
  }

  private static Port port(List<String> words) {
    List<Dim> dims =
        words.stream()
            .skip(2)
            .<Dim>map(
                word ->
                    word.matches("\\d+")
                        ? new Dim.Fixed(Long.parseLong(word))
                        : new Dim.Symbol(word))
            .toList();
    DataType type = DataType.valueOf(words.get(1).toUpperCase(Locale.ROOT));
    return new Port(
        words.getFirst().replace("?", ""),
        new TensorType(type, words.contains("...") ? Optional.empty() : Optional.of(dims)),
        words.getFirst().endsWith("?"));
  }

  /** Returns a row as Spark decodes it, with a Scala sequence for each list. */
  static Row row(Object... values) {
    return RowFactory.create(Arrays.stream(values).map(Echo::decoded).toArray());
  }

  private static Object decoded(Object value) {
    return value instanceof List<?> list
        ? CollectionConverters.asScala(list.stream().map(Echo::decoded).toList())
        : value;
  }

  /** Returns a row's value, with a list for each array. */
  static Object get(Row row, int index) {
    return listed(row.get(index));
  }

  private static Object listed(Object value) {
    return value instanceof Object[] array ? Stream.of(array).map(Echo::listed).toList() : value;
  }

  Iterator<Row> score(StructType given, Options options, Iterator<Row> rows) {
    BatchLayout layout = BatchLayout.of(signature, given, options);
    return new ScoredRows(rows, layout, new Batches(this, layout), options.badRows(), 3);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    signature.check(inputs);
    calls.add(inputs.get("x").shape());
    return Tensors.of(Map.of("y", function.apply(inputs.get("x").copy())));
  }

  @Override
  public void close() {}
}
