package io.lathe.internal.inspect;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.text.Numbers;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;

/** Attributes and small constants, in a few words. */
public final class AttributeText {
  private static final int ELEMENTS = 16;
  private static final int CHARACTERS = 400;

  private AttributeText() {}

  public static String of(Attribute attribute) {
    return switch (attribute) {
      case Attribute.Int(long value) -> Long.toString(value);
      case Attribute.Real(float value) -> Float.toString(value);
      case Attribute.Text(String value) -> cut(value);
      case Attribute.Ints(List<Long> values) -> list(values);
      case Attribute.Reals(List<Float> values) -> list(values);
      case Attribute.Texts(List<String> values) -> list(values);
      case Attribute.Dense(Tensor value) -> (value.type() + " " + contents(value)).strip();
      case Attribute.Subgraph(Graph body) ->
          "a graph of %s: %s"
              .formatted(
                  Numbers.count(body.nodes().size(), "node"),
                  list(body.nodes().stream().map(Node::op).toList()));
      case Attribute.Other other -> Numbers.count(other.proto().bytes().length, "byte");
    };
  }

  /** Returns the elements of a tensor that is small enough to read, or else nothing. */
  static String contents(Tensor tensor) {
    DataType type = tensor.dataType();
    if (tensor.shape().size() > ELEMENTS
        || type == DataType.COMPLEX64
        || type == DataType.COMPLEX128) {
      return "";
    }
    List<?> elements =
        type == DataType.STRING
            ? tensor.strings()
            : LongStream.range(0, tensor.shape().size()).mapToObj(i -> element(tensor, i)).toList();
    return "= "
        + (tensor.shape().rank() == 0 ? cut(elements.getFirst().toString()) : list(elements));
  }

  private static String element(Tensor tensor, long index) {
    return switch (tensor.dataType()) {
      case FLOAT64 -> Double.toString(tensor.getDouble(index));
      case UINT64 -> Long.toUnsignedString(tensor.getLong(index));
      case DataType type when type.isFloat() -> Float.toString((float) tensor.getDouble(index));
      default -> Long.toString(tensor.getLong(index));
    };
  }

  private static String list(List<?> values) {
    String end = values.size() > ELEMENTS ? ", … %s in all]".formatted(values.size()) : "]";
    return values.stream()
        .limit(ELEMENTS)
        .map(v -> cut(v.toString()))
        .collect(joining(", ", "[", end));
  }

  private static String cut(String text) {
    return text.length() > CHARACTERS ? text.substring(0, CHARACTERS) + "…" : text;
  }
}
