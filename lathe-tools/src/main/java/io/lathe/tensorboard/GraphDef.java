package io.lathe.tensorboard;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.inspect.AttributeText;
import io.lathe.internal.inspect.ModuleTree;
import io.lathe.model.Model;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A model as TensorFlow's {@code GraphDef}. TensorBoard folds nodes by the slashes in their names,
 * so each is named by its module.
 */
final class GraphDef {
  /** A colon names an output, a caret a control edge, and a slash a scope. */
  private static final Pattern RESERVED = Pattern.compile("[^\\p{L}\\p{N}_.-]");

  /** The version that PyTorch's writer claims. */
  private static final int PRODUCER = 22;

  private final Graph graph;
  private final Message message = new Message();
  private final Set<String> taken = new HashSet<>();

  /** How a node's inputs spell each value. */
  private final Map<String, String> sources = new HashMap<>();

  private GraphDef(Graph graph) {
    this.graph = graph;
  }

  static Message of(Model model) {
    return new GraphDef(model.onnx().graph()).write(ModuleTree.of(model));
  }

  private Message write(Map<String, List<String>> modules) {
    for (String input : graph.inputs()) {
      if (!graph.initializers().containsKey(input)) {
        add(List.of(), input, "Placeholder", List.of(), List.of(input), Map.of());
      }
    }
    for (Node node : graph.nodes()) {
      List<String> module = modules.getOrDefault(node.name(), List.of());
      List<String> reads = new ArrayList<>(node.inputs());
      reads.addAll(Subgraphs.captures(node));
      // A name that holds its module's path would repeat it.
      String name = module.isEmpty() ? node.name() : node.name().replaceFirst("(?s).*/(?=.)", "");
      add(module, name, node.op(), reads, node.outputs(), node.attributes());
    }
    for (String output : graph.outputs()) {
      add(List.of(), output, "Output", List.of(output), List.of(), Map.of());
    }
    return message.message(/* versions */ 4, new Message().integer(1, PRODUCER));
  }

  private void add(
      List<String> module,
      String name,
      String op,
      List<String> inputs,
      List<String> outputs,
      Map<String, Attribute> attributes) {
    String unique = unique(module, name);
    Message node = new Message().text(1, unique).text(2, op);
    for (String input : inputs) {
      if (graph.initializers().containsKey(input) && !sources.containsKey(input)) {
        add(module, input, "Const", List.of(), List.of(input), Map.of());
      }
      Optional.ofNullable(sources.get(input)).ifPresent(source -> node.text(3, source));
    }
    attributes.forEach(
        (key, value) -> attribute(node, key, new Message().text(2, AttributeText.of(value))));
    Message shapes = new Message();
    for (int i = 0; i < outputs.size(); i++) {
      if (!outputs.get(i).isEmpty()) {
        sources.put(outputs.get(i), i == 0 ? unique : unique + ":" + i);
      }
      shapes.message(/* shape */ 7, shape(outputs.get(i)));
    }
    if (!outputs.isEmpty()) {
      attribute(node, "_output_shapes", new Message().message(/* list */ 1, shapes));
    }
    message.message(1, node);
  }

  private static void attribute(Message node, String key, Message value) {
    node.message(5, new Message().text(1, key).message(2, value));
  }

  private Message shape(String value) {
    Message shape = new Message();
    Optional<List<Dim>> dims = graph.type(value).flatMap(TensorType::dims);
    for (Dim dim : dims.orElse(List.of())) {
      shape.message(2, new Message().integer(1, dim instanceof Dim.Fixed(long size) ? size : -1));
    }
    return dims.isPresent() ? shape : shape.integer(/* unknown_rank */ 3, 1);
  }

  private String unique(List<String> module, String name) {
    String wanted =
        Stream.concat(module.stream(), Stream.of(name))
            .map(part -> RESERVED.matcher(part).replaceAll("_"))
            .collect(joining("/"));
    String unique = wanted;
    for (int suffix = taken.size(); !taken.add(unique); suffix++) {
      unique = wanted + "_" + suffix;
    }
    return unique;
  }
}
