package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/** Chooses a size for each axis that neither the model nor the user has fixed. */
final class Sizes {
  private Sizes() {}

  /** Returns the shape of each required input, and of each optional one that the user named. */
  static Map<String, Shape> choose(
      Signature signature, Map<String, Shape> given, Consumer<String> assumptions) {
    requireKnown(signature, given);
    Map<String, Long> symbols = boundBy(signature, given);
    List<String> assumed = new ArrayList<>();
    Map<String, Shape> shapes = new LinkedHashMap<>();
    Map<String, TensorType> types = new LinkedHashMap<>();
    for (Port port : signature.inputs()) {
      Shape shape = given.get(port.name());
      if (shape == null && port.optional()) {
        continue;
      }
      if (shape == null) {
        shape = fill(port, symbols, assumed);
      }
      shapes.put(port.name(), shape);
      types.put(port.name(), TensorType.of(port.type().dataType(), shape));
    }
    signature.checkTypes(types);
    if (!assumed.isEmpty()) {
      assumptions.accept(
          "assumed " + String.join(", ", assumed) + "; give shapes or inputs to choose otherwise");
    }
    return shapes;
  }

  private static void requireKnown(Signature signature, Map<String, Shape> given) {
    for (String name : given.keySet()) {
      if (signature.inputs().stream().noneMatch(port -> port.name().equals(name))) {
        throw new BadInputException(
            "the model has no input '" + name + "'; it takes " + signature.inputs());
      }
    }
  }

  private static Map<String, Long> boundBy(Signature signature, Map<String, Shape> given) {
    Map<String, Long> symbols = new HashMap<>();
    for (Port port : signature.inputs()) {
      Shape shape = given.get(port.name());
      List<Dim> dims = port.type().dims().orElse(List.of());
      for (int axis = 0; shape != null && axis < Math.min(dims.size(), shape.rank()); axis++) {
        if (dims.get(axis) instanceof Dim.Symbol(String name)) {
          symbols.putIfAbsent(name, shape.dim(axis));
        }
      }
    }
    return symbols;
  }

  private static Shape fill(Port port, Map<String, Long> symbols, List<String> assumed) {
    List<Dim> dims =
        port.type()
            .dims()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "the model gives input '" + port.name() + "' no rank: name its shape"));
    long[] sizes = new long[dims.size()];
    for (int axis = 0; axis < sizes.length; axis++) {
      switch (dims.get(axis)) {
        case Dim.Fixed(long size) -> sizes[axis] = size;
        case Dim.Symbol(String name) -> {
          Long known = symbols.get(name);
          sizes[axis] = known != null ? known : guess(name, axis, sizes.length);
          if (symbols.putIfAbsent(name, sizes[axis]) == null) {
            assumed.add(name + "=" + sizes[axis]);
          }
        }
        case Dim.Unknown _ -> {
          sizes[axis] = guess("", axis, sizes.length);
          assumed.add("%s for axis %s of '%s'".formatted(sizes[axis], axis, port.name()));
        }
      }
    }
    return Shape.of(sizes);
  }

  /** One image of 3 x 224 x 224, or one sequence of 128, by the axis's name or else its place. */
  private static long guess(String symbol, int axis, int rank) {
    String name = symbol.toLowerCase(Locale.ROOT);
    if (name.contains("batch")) {
      return 1;
    }
    if (name.contains("seq") || name.contains("token")) {
      return 128;
    }
    if (name.contains("channel")) {
      return 3;
    }
    if (name.contains("height") || name.contains("width")) {
      return 224;
    }
    if (axis == 0) {
      return 1;
    }
    if (rank < 4) {
      return 128;
    }
    if (axis == 1 && !name.equals("h")) {
      return 3;
    }
    return rank == 4 ? 224 : 32;
  }
}
