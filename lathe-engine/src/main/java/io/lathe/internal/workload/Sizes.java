package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.Roles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Chooses a size for each axis that neither the model nor the user has fixed. */
final class Sizes {
  private static final long SEQUENCE = 128;

  private final Signature signature;
  private final Map<String, Shape> given;
  private final Map<String, Long> symbols;
  private final List<String> assumed = new ArrayList<>();
  private final long sequence;
  private final long past;

  private Sizes(Signature signature, Map<String, Shape> given, long longest) {
    this.signature = signature;
    this.given = given;
    this.symbols = boundBy(signature, given);
    boolean cached =
        signature.inputs().stream()
            .flatMap(port -> port.type().dims().orElse(List.of()).stream())
            .anyMatch(dim -> Axis.of(dim) == Axis.PAST);
    this.past = bound(Axis.PAST).orElse(cached ? Math.min(SEQUENCE, longest) / 4 : 0);
    this.sequence = bound(Axis.SEQUENCE).orElse(Math.clamp(longest - past, 1, SEQUENCE));
  }

  /** What an axis counts, going by its name. */
  enum Axis {
    BATCH("batch"),
    /** The tokens in a decoder's cache and the new ones together. */
    TOTAL("total.*(seq|len)|past.*\\+|\\+.*past"),
    PAST("past"),
    SEQUENCE("seq|token"),
    CHANNEL("channel"),
    SIDE("height|width"),
    UNNAMED("");

    private final String regex;

    Axis(String regex) {
      this.regex = regex;
    }

    static Axis of(Dim dim) {
      return dim instanceof Dim.Symbol(String name) ? of(name) : UNNAMED;
    }

    static Axis of(String symbol) {
      return Arrays.stream(values())
          .filter(axis -> symbol.matches("(?is).*(" + axis.regex + ").*"))
          .findFirst()
          .orElseThrow();
    }
  }

  /**
   * Returns the shape of each required input, and of each optional one that the user named.
   *
   * @param longest how many positions the model has for a sequence
   */
  static Map<String, Shape> choose(
      Signature signature, Map<String, Shape> given, long longest, Consumer<String> assumptions) {
    requireKnown(signature, given);
    return new Sizes(signature, given, longest).choose(assumptions);
  }

  private Map<String, Shape> choose(Consumer<String> assumptions) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    Map<String, TensorType> types = new LinkedHashMap<>();
    for (Port port : signature.inputs()) {
      Shape shape = given.get(port.name());
      if (shape == null && port.optional()) {
        continue;
      }
      if (shape == null) {
        shape = fill(port);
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
    Map<String, Long> symbols = new LinkedHashMap<>();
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

  private Shape fill(Port port) {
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
          sizes[axis] = known != null ? known : guess(port, name, axis, sizes.length);
          if (symbols.putIfAbsent(name, sizes[axis]) == null) {
            assumed.add(name + "=" + sizes[axis]);
          }
        }
        case Dim.Unknown _ -> {
          sizes[axis] = guess(port, "", axis, sizes.length);
          assumed.add("%s for axis %s of '%s'".formatted(sizes[axis], axis, port.name()));
        }
      }
    }
    return Shape.of(sizes);
  }

  private Optional<Long> bound(Axis kind) {
    return symbols.entrySet().stream()
        .filter(symbol -> Axis.of(symbol.getKey()) == kind)
        .map(Map.Entry::getValue)
        .findFirst();
  }

  /** One image of 3 x 224 x 224, or one sequence, by the axis's name or else its place. */
  private long guess(Port port, String symbol, int axis, int rank) {
    Optional<Long> alike = sibling(port, rank).map(shape -> shape.dim(axis));
    return switch (Axis.of(symbol)) {
      case BATCH -> bound(Axis.BATCH).or(() -> alike).orElse(1L);
      case TOTAL -> past + sequence;
      case PAST -> past;
      case SEQUENCE -> alike.orElse(sequence);
      case CHANNEL -> 3;
      case SIDE -> 224;
      case UNNAMED -> alike.orElse(isState(port, axis) ? 1 : byPlace(symbol, axis, rank));
    };
  }

  /** A recurrent state has its layers first, then the batch, and then its width. */
  private static boolean isState(Port port, int axis) {
    List<Dim> dims = port.type().dims().orElseThrow();
    return axis == 1
        && dims.size() == 3
        && dims.getFirst() instanceof Dim.Fixed(long layers)
        && layers > 1
        && dims.getLast() instanceof Dim.Fixed;
  }

  private long byPlace(String symbol, int axis, int rank) {
    if (axis == 0) {
      return 1;
    }
    if (rank < 4) {
      return sequence;
    }
    if (axis == 1 && !symbol.equalsIgnoreCase("h")) {
      return 3;
    }
    return rank == 4 ? 224 : 32;
  }

  /** Ids, masks and token types have one shape, though exporters often name their axes apart. */
  private Optional<Shape> sibling(Port port, int rank) {
    return signature.inputs().stream()
        .filter(other -> rank == 2 && isPerToken(port) && isPerToken(other))
        .flatMap(other -> Optional.ofNullable(given.get(other.name())).stream())
        .filter(shape -> shape.rank() == rank)
        .findFirst();
  }

  private static boolean isPerToken(Port port) {
    return Fill.isInteger(port.type().dataType())
        || port.name().toLowerCase(Locale.ROOT).matches(Roles.MASK);
  }
}
