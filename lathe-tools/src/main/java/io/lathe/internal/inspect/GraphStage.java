package io.lathe.internal.inspect;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.report.Report;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * One of the graphs that the page shows, from the user's file to the plan's kernels.
 *
 * @param note where it comes from, and what is not known of it
 * @param units inputs, then what computes in the order in which it runs, then outputs
 */
public record GraphStage(String title, String note, Graph graph, List<GraphUnit> units) {
  static final String VIEW = "a view of memory, with no kernel";

  /** How the back ends name a placement that is many kernels, or none. */
  private static final Pattern NO_KERNEL = Pattern.compile("ONNX Runtime|OpenVINO|" + VIEW);

  static GraphStage of(String title, String note, Graph graph) {
    return of(title, note, graph, List.of());
  }

  /** Makes one unit of each step that is a kernel. A node that several compute is in each. */
  static GraphStage of(String title, String note, Graph graph, List<Report.Step> steps) {
    Map<String, Integer> positions = new HashMap<>();
    graph.nodes().forEach(node -> positions.put(node.name(), positions.size()));
    Map<String, String> runs = new HashMap<>();
    Set<String> inKernels = new HashSet<>();
    Map<Integer, List<GraphUnit>> kernelsByEnd = new HashMap<>();
    for (Report.Step step : steps) {
      List<Integer> members =
          step.nodes().stream().map(positions::get).filter(Objects::nonNull).sorted().toList();
      boolean whole = steps.size() == 1 && !step.device().equals("cuda");
      if (whole || NO_KERNEL.matcher(step.implementation()).find()) {
        step.nodes().forEach(node -> runs.put(node, step.implementation()));
      } else if (!members.isEmpty()) {
        inKernels.addAll(step.nodes());
        kernelsByEnd
            .computeIfAbsent(members.getLast(), _ -> new ArrayList<>())
            .add(
                GraphUnit.of(
                    members.stream().map(graph.nodes()::get).toList(), step.implementation()));
      }
    }
    List<GraphUnit> units = new ArrayList<>();
    graph.inputs().stream()
        .filter(input -> !graph.initializers().containsKey(input))
        .forEach(input -> units.add(GraphUnit.port(GraphUnit.INPUT, input)));
    for (int i = 0; i < graph.nodes().size(); i++) {
      Node node = graph.nodes().get(i);
      units.addAll(kernelsByEnd.getOrDefault(i, List.of()));
      // A constant is shown where it is read, as an initializer is.
      if (!inKernels.contains(node.name()) && !node.is("Constant")) {
        units.add(GraphUnit.of(List.of(node), runs.getOrDefault(node.name(), "")));
      }
    }
    graph.outputs().forEach(output -> units.add(GraphUnit.port(GraphUnit.OUTPUT, output)));
    return new GraphStage(title, note, graph, units);
  }

  /** Returns the indices of the units under each of their keys. */
  Map<String, List<Integer>> index(Function<GraphUnit, List<String>> keys) {
    Map<String, List<Integer>> index = new HashMap<>();
    for (int i = 0; i < units.size(); i++) {
      for (String key : keys.apply(units.get(i))) {
        index.computeIfAbsent(key, _ -> new ArrayList<>()).add(i);
      }
    }
    return index;
  }

  Map<String, List<Integer>> byNode() {
    return index(unit -> unit.nodes().stream().map(Node::name).toList());
  }

  GraphStage withNote(String more) {
    return new GraphStage(title, note + more, graph, units);
  }

  /** Whether the other would look the same. */
  boolean drawsLike(GraphStage other) {
    Function<GraphStage, List<String>> boxes =
        stage -> stage.units.stream().map(unit -> unit.op() + " " + unit.name()).toList();
    return boxes.apply(this).equals(boxes.apply(other));
  }
}
