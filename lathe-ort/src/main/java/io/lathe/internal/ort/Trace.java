package io.lathe.internal.ort;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.util.Json;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The file that ONNX Runtime's profiler writes: a JSON array with one event a line. */
final class Trace {
  /** The profiler does not escape names, so nodes go by this prefix and their index. */
  private static final String ALIAS = "lathe.node.";

  private static final String KERNEL = "_kernel_time";

  private Trace() {}

  record Details(
      @Nullable List<Map<String, long[]>> outputTypeShape, @Nullable Long memArenaHeld) {}

  /** One run of a kernel, or of the model. */
  record Event(
      String name, @JsonProperty("ts") long start, @JsonProperty("dur") long micros, Details args) {
    boolean isAliased() {
      return name.startsWith(ALIAS);
    }

    /** A DequantizeLinear is copied for each reader, under its name and a slash. */
    boolean isCopy() {
      return name.contains("/");
    }

    /** Returns the index of the node that goes by this alias. */
    int node() {
      int end = isCopy() ? name.indexOf('/') : name.indexOf(KERNEL);
      return Integer.parseInt(name, ALIAS.length(), end, 10);
    }

    /** Returns the types of the outputs, without those that are omitted or are no tensors. */
    List<Optional<TensorType>> outputs() {
      return Objects.requireNonNullElse(args.outputTypeShape(), List.<Map<String, long[]>>of())
          .stream()
          .flatMap(output -> output.entrySet().stream())
          .map(output -> type(output.getKey(), Shape.of(output.getValue())))
          .toList();
    }
  }

  /** One run of the model, and the kernels of its main graph. */
  record Run(long start, long micros, List<Event> kernels) {
    /** Returns the one event of each node that ran under its alias. */
    List<Event> events() {
      return kernels.stream().filter(event -> event.isAliased() && !event.isCopy()).toList();
    }

    /** Returns the microseconds of each node that ran under its alias, with those of its copies. */
    Map<Integer, Long> byNode() {
      return kernels.stream()
          .filter(Event::isAliased)
          .collect(toMap(Event::node, Event::micros, Long::sum));
    }

    /**
     * Returns the microseconds of nodes that ONNX Runtime put in the place of operators that it has
     * no kernel for, such as HardSwish. Nothing tells which node each came from.
     */
    long expanded() {
      return kernels.stream()
          .filter(event -> !event.isAliased())
          .filter(event -> !event.name().startsWith("InsertedPrecisionFreeCast"))
          .mapToLong(Event::micros)
          .sum();
    }
  }

  /** Returns a model whose nodes can be told apart in a trace. */
  static OnnxModel aliased(OnnxModel model) {
    List<Node> aliased = new ArrayList<>();
    for (Node n : model.graph().nodes()) {
      String alias = ALIAS + aliased.size();
      aliased.add(new Node(alias, n.domain(), n.op(), n.inputs(), n.outputs(), n.attributes()));
    }
    return model.withGraph(model.graph().withNodes(aliased));
  }

  static List<Run> read(Path file) {
    List<Run> runs = new ArrayList<>();
    List<Event> kernels = new ArrayList<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      for (Event event : lines.flatMap(line -> parse(line).stream()).toList()) {
        if (event.name().endsWith(KERNEL)) {
          add(kernels, event);
        } else if (event.name().equals("model_run")) {
          runs.add(new Run(event.start(), event.micros(), List.copyOf(kernels)));
          kernels.clear();
        }
      }
    } catch (IOException e) {
      throw new LatheException("cannot read ONNX Runtime's profile: " + e.getMessage(), e);
    }
    if (runs.isEmpty()) {
      throw new LatheException("ONNX Runtime's profile holds no complete run");
    }
    return runs;
  }

  /**
   * Reads each line by itself, up to its comma. One that names a subgraph's node, which has no
   * alias, is no JSON if the name has a quote in it.
   */
  private static Optional<Event> parse(String line) {
    try {
      return Optional.of(Json.read(line.getBytes(UTF_8), "the event", Event.class));
    } catch (IOException | BadInputException _) {
      return Optional.empty();
    }
  }

  /**
   * Events are written as they end, so an If or a Loop follows the nodes that its time includes.
   */
  private static void add(List<Event> events, Event event) {
    while (!events.isEmpty()
        && !events.getLast().isAliased()
        && events.getLast().start() >= event.start()) {
      events.removeLast();
    }
    events.add(event);
  }

  private static Optional<TensorType> type(String element, Shape shape) {
    String name =
        switch (element.toLowerCase(Locale.ROOT)) {
          case "float" -> "float32";
          case "double" -> "float64";
          case String other -> other;
        };
    return Stream.of(DataType.values())
        .filter(type -> type.toString().equals(name))
        .findFirst()
        .map(type -> TensorType.of(type, shape));
  }
}
