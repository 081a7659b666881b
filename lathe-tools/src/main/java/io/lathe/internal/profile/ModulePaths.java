package io.lathe.internal.profile;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.onnx.NodeScopes;
import io.lathe.model.Model;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The module of each node, as in {@code layer1.0.conv1}. It comes from the exporter's metadata,
 * else from a name such as {@code /layer1/layer1.0/conv1/Conv}, else from the name of the node's
 * weight, else from a name that is such a path itself.
 */
public final class ModulePaths {
  private static final Pattern DOTTED = Pattern.compile("[^.\\s]++(?:\\.[^.\\s]++)++");

  private ModulePaths() {}

  /** Returns the paths by the nodes' names. That of the root is empty. */
  public static Map<String, String> of(Model model) {
    Graph graph = model.onnx().graph();
    Map<String, String> scopes = model.source().map(NodeScopes::read).orElse(Map.of());
    Map<String, String> paths = new HashMap<>();
    Map<String, String> byValue = new HashMap<>();
    for (Node node : graph.nodes()) {
      Optional<String> weight = fromWeight(node, graph);
      // Where a norm was folded into a convolution, the metadata are the norm's.
      Optional<String> stated =
          weight
              .filter(_ -> node.is("Conv") && scopes.containsKey(node.output()))
              .or(() -> Optional.ofNullable(scopes.get(node.output())))
              .or(() -> fromName(node.name()))
              .or(() -> weight);
      if (stated.isEmpty() && DOTTED.matcher(node.name()).matches()) {
        // Where names are paths, one without a dot is at the top level, and so inherits nothing.
        paths.put(node.name(), node.name());
        continue;
      }
      String path =
          stated.orElseGet(
              () ->
                  node.inputs().stream()
                      .flatMap(value -> Stream.ofNullable(byValue.get(value)))
                      .findFirst()
                      .orElse(""));
      paths.put(node.name(), path);
      // What follows a layer, and has no name of its own, is taken for part of the block around
      // that layer.
      node.outputs().forEach(value -> byValue.put(value, weight.isPresent() ? parent(path) : path));
    }
    return paths;
  }

  private static Optional<String> fromName(String name) {
    int last = name.lastIndexOf('/');
    if (last < 0) {
      return Optional.empty();
    }
    List<String> parts = new ArrayList<>();
    for (String part : name.substring(0, last).split("/", -1)) {
      // TorchScript repeats a container's name in those of its members.
      if (!parts.isEmpty() && part.startsWith(parts.getLast() + ".")) {
        parts.removeLast();
      }
      if (!part.isEmpty()) {
        parts.add(part);
      }
    }
    return Optional.of(String.join(".", parts));
  }

  private static Optional<String> fromWeight(Node node, Graph graph) {
    return node.inputs().stream()
        .filter(graph.initializers()::containsKey)
        .filter(name -> name.matches("(?s).+\\.(weight|bias)\\w*"))
        .findFirst()
        .map(ModulePaths::parent);
  }

  private static String parent(String path) {
    return path.substring(0, Math.max(path.lastIndexOf('.'), 0));
  }
}
