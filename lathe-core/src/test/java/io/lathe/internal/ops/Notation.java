package io.lathe.internal.ops;

import io.lathe.internal.graph.Attribute;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Short spellings for tables of cases. */
final class Notation {
  private Notation() {}

  static Stream<String> split(String text, String separator) {
    return Arrays.stream(text.split(separator, -1)).filter(part -> !part.isEmpty());
  }

  /** Reads {@code n,3,?} as a float32 type. */
  static TensorType type(String dims) {
    return TensorType.of(DataType.FLOAT32, split(dims, ",").map(Notation::dim).toList());
  }

  private static Dim dim(String text) {
    if (text.equals("?")) {
      return new Dim.Unknown();
    }
    return text.matches("\\d+") ? new Dim.Fixed(Long.parseLong(text)) : new Dim.Symbol(text);
  }

  static long[] longs(String list) {
    return split(list, "[\\[\\],]").mapToLong(Long::parseLong).toArray();
  }

  /** Reads {@code axis=1 pads=[0,1] auto_pad=VALID}; a lone dash stands for none. */
  static Map<String, Attribute> attributes(String text) {
    Map<String, Attribute> attributes = new HashMap<>();
    split(text, " |^-$")
        .map(pair -> pair.split("=", 2))
        .forEach(pair -> attributes.put(pair[0], attribute(pair[1])));
    return attributes;
  }

  private static Attribute attribute(String text) {
    if (text.startsWith("[")) {
      return Attribute.ints(longs(text));
    }
    return text.matches("-?\\d+")
        ? new Attribute.Int(Long.parseLong(text))
        : new Attribute.Text(text);
  }
}
