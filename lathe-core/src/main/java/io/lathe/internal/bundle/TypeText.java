package io.lathe.internal.bundle;

import io.lathe.model.Port;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads back the types that a manifest spells as in {@code float32[batch,3,224,224]}. */
public final class TypeText {
  private TypeText() {}

  /** Returns nothing if any part is missing or unreadable. */
  static Optional<List<Port>> ports(@Nullable List<Manifest.Declared> declared) {
    if (declared == null) {
      return Optional.empty();
    }
    List<Port> ports = new ArrayList<>();
    for (Manifest.Declared port : declared) {
      if (port != null && port.name() != null && port.type() != null) {
        parse(port.type())
            .ifPresent(type -> ports.add(new Port(port.name(), type, port.optional())));
      }
    }
    return ports.size() == declared.size() ? Optional.of(ports) : Optional.empty();
  }

  public static Optional<TensorType> parse(String text) {
    return Arrays.stream(DataType.values())
        .filter(type -> text.startsWith(type + "[") && text.endsWith("]"))
        .findFirst()
        .map(
            type ->
                new TensorType(
                    type, dims(text.substring(text.indexOf('[') + 1, text.length() - 1))));
  }

  /** Exporters name axes by formulas such as {@code Max(1, n)}, whose commas divide nothing. */
  private static Optional<List<Dim>> dims(String text) {
    if (text.equals("...")) {
      return Optional.empty();
    }
    List<Dim> dims = new ArrayList<>();
    int start = 0;
    int depth = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c == '(' || c == '[') {
        depth++;
      } else if (c == ')' || c == ']') {
        depth--;
      } else if (c == ',' && depth <= 0) {
        dims.add(dim(text.substring(start, i)));
        start = i + 1;
      }
    }
    if (!text.isEmpty()) {
      dims.add(dim(text.substring(start)));
    }
    return Optional.of(dims);
  }

  private static Dim dim(String text) {
    if (text.matches("\\d{1,18}")) {
      return new Dim.Fixed(Long.parseLong(text));
    }
    return text.equals("?") ? new Dim.Unknown() : new Dim.Symbol(text);
  }
}
