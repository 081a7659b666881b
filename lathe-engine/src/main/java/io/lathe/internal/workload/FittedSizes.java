package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.guard.Loops;
import io.lathe.internal.ops.Misfit;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.internal.size.Guard;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Corrects guessed sizes that a model does not take, such as too few samples of audio or another
 * number of features. The graph says how where it can. What happens inside an If it cannot say, and
 * there the reference is tried.
 */
final class FittedSizes {
  /** A second of audio, for an axis that is too short, and then multiples of the guess. */
  private static final long SECOND = 16_000;

  private static final List<Long> FRAMES = List.of(512L, 256L, 1024L, SECOND, 1L);
  private static final long LARGEST = 1 << 20;
  private static final int MAX_CORRECTIONS = 8;

  private record Axis(String input, int axis) {}

  private final Model model;
  private final Signature signature;

  /** The axes that were guessed, with those that share a name together, by what to call them. */
  private final Map<String, List<Axis>> guessed = new LinkedHashMap<>();

  private FittedSizes(
      Model model, Signature signature, Map<String, Shape> given, Set<String> inputs) {
    this.model = model;
    this.signature = signature;
    Set<String> bound = new HashSet<>();
    for (Port port : signature.inputs()) {
      List<Dim> dims =
          port.type().dims().filter(_ -> inputs.contains(port.name())).orElse(List.of());
      for (int axis = 0; axis < dims.size(); axis++) {
        String label =
            dims.get(axis) instanceof Dim.Symbol(String name)
                ? name
                : "axis %s of '%s'".formatted(axis, port.name());
        if (given.containsKey(port.name())) {
          bound.add(label);
        } else if (!(dims.get(axis) instanceof Dim.Fixed)) {
          guessed.computeIfAbsent(label, _ -> new ArrayList<>()).add(new Axis(port.name(), axis));
        }
      }
    }
    guessed.keySet().removeAll(bound);
  }

  /** Does what {@link Sizes#choose} does, for a model whose graph is at hand. */
  static Map<String, Shape> choose(
      Model model,
      Signature signature,
      Map<String, Shape> given,
      long longest,
      Consumer<String> assumptions) {
    List<String> said = new ArrayList<>();
    Map<String, Shape> guess = Sizes.choose(signature, given, longest, said::add);
    FittedSizes sizes = new FittedSizes(model, signature, given, guess.keySet());
    Map<String, Shape> fitted =
        sizes.guessed.isEmpty() ? guess : sizes.byTrial(sizes.byGraph(guess));
    if (fitted.equals(guess)) {
      said.forEach(assumptions);
    } else {
      assumptions.accept(
          sizes.guessed.keySet().stream()
              .map(label -> sizes.size(fitted, label) + " for " + label)
              .collect(
                  Collectors.joining(
                      ", ",
                      "assumed ",
                      ", which the model takes; give shapes or inputs to choose otherwise")));
    }
    return fitted;
  }

  /** Changes one size at a time, each time so that the graph fits further, until all of it does. */
  private Map<String, Shape> byGraph(Map<String, Shape> guess) {
    Map<String, Shape> shapes = guess;
    for (int i = 0; i < MAX_CORRECTIONS; i++) {
      Optional<Misfit> misfit = misfit(shapes);
      if (misfit.isEmpty()) {
        return shapes;
      }
      Map<String, Shape> current = shapes;
      shapes =
          changes(current, size -> remedies(size, misfit.get().broken(), current))
              .filter(
                  other ->
                      misfit(other)
                          .map(next -> next.position() > misfit.get().position())
                          .orElse(true))
              .findFirst()
              .orElse(null);
      if (shapes == null) {
        break;
      }
    }
    return guess;
  }

  /** Where two sizes must be equal, a guess may be one of them or a multiple of it. */
  private static Stream<Long> remedies(long size, Guard broken, Map<String, Shape> shapes) {
    long a = Math.clamp(broken.left().value(), 1, Integer.MAX_VALUE);
    long b = Math.clamp(broken.right().value(), 1, Integer.MAX_VALUE);
    if (broken.isEquality()) {
      return Stream.of(size * a / b, size * b / a, a, b);
    }
    boolean images = shapes.values().stream().anyMatch(shape -> shape.rank() > 3);
    return Stream.of(images ? 2 * size : SECOND, 4 * size, 16 * size);
  }

  private Map<String, Shape> byTrial(Map<String, Shape> guess) {
    Graph graph = model.onnx().graph();
    boolean unnamed =
        guessed.keySet().stream()
            .anyMatch(
                label -> label.startsWith("axis ") || Sizes.Axis.of(label) == Sizes.Axis.UNNAMED);
    if (!unnamed
        || Loops.anyIn(model.onnx())
        || graph.nodes().stream().noneMatch(node -> node.is("If"))) {
      return guess;
    }
    Map<String, InputRole> roles = Roles.of(graph);
    try (Plan reference = Reference.open(model)) {
      return Stream.concat(Stream.of(guess), changes(guess, _ -> FRAMES.stream()))
          .filter(shapes -> takes(reference, new SeededInputs(signature, shapes, roles).first()))
          .findFirst()
          .orElse(guess);
    } catch (BadInputException | UnsupportedModelException _) {
      // Whoever runs the guess reports this.
      return guess;
    }
  }

  private static boolean takes(Plan reference, Map<String, Tensor> inputs) {
    try {
      reference.run(inputs).close();
      return true;
    } catch (BadInputException _) {
      return false;
    }
  }

  /** Returns the shapes with one guess changed. A batch of 1 suits any model, and stays. */
  private Stream<Map<String, Shape>> changes(
      Map<String, Shape> shapes, LongFunction<Stream<Long>> sizes) {
    return guessed.keySet().stream()
        .filter(label -> size(shapes, label) > 1)
        .flatMap(
            label ->
                sizes
                    .apply(size(shapes, label))
                    .distinct()
                    .filter(size -> size > 0 && size <= LARGEST)
                    .map(size -> with(shapes, label, size)));
  }

  private long size(Map<String, Shape> shapes, String label) {
    Axis first = Objects.requireNonNull(guessed.get(label)).getFirst();
    return Objects.requireNonNull(shapes.get(first.input)).dim(first.axis);
  }

  private Map<String, Shape> with(Map<String, Shape> shapes, String label, long size) {
    Map<String, Shape> changed = new LinkedHashMap<>(shapes);
    for (Axis each : Objects.requireNonNull(guessed.get(label))) {
      long[] dims = Objects.requireNonNull(changed.get(each.input)).toArray();
      dims[each.axis] = size;
      changed.put(each.input, Shape.of(dims));
    }
    return changed;
  }

  private Optional<Misfit> misfit(Map<String, Shape> shapes) {
    Graph graph = model.onnx().graph();
    Map<String, TensorType> types = new HashMap<>(graph.types());
    shapes.forEach(
        (name, shape) ->
            types.computeIfPresent(name, (_, type) -> TensorType.of(type.dataType(), shape)));
    return Misfit.in(model.onnx().withGraph(graph.withTypes(types)));
  }
}
