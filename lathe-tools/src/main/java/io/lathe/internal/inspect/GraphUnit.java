package io.lathe.internal.inspect;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.report.Report;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What the page draws as one box at its finest: a node, the nodes of one kernel, or a port.
 *
 * @param nodes none for an input or an output of the model, whose value is its name
 * @param runs the library or kernel, or empty if there is no plan
 */
record GraphUnit(String name, String op, List<Node> nodes, String runs) {
  static final String INPUT = "input";
  static final String OUTPUT = "output";

  static GraphUnit port(String op, String value) {
    return new GraphUnit(value, op, List.of(), "");
  }

  /** It is named after its heaviest node, whose operator comes first. */
  static GraphUnit of(List<Node> nodes, String runs) {
    Node main = Collections.max(nodes, Comparator.comparing(OperatorFamily::of));
    Map<String, Integer> counts = new LinkedHashMap<>(Map.of(main.op(), 0));
    nodes.forEach(node -> counts.merge(node.op(), 1, Integer::sum));
    String op =
        counts.entrySet().stream()
            .map(each -> (each.getValue() > 1 ? each.getValue() + " " : "") + each.getKey())
            .collect(joining(" + "));
    return new GraphUnit(main.name(), op, nodes, runs);
  }

  boolean isPort(String side) {
    return nodes.isEmpty() && op.equals(side);
  }

  List<String> writes() {
    return isPort(INPUT)
        ? List.of(name)
        : nodes.stream().flatMap(n -> n.outputs().stream()).filter(v -> !v.isEmpty()).toList();
  }

  /** Returns the values that come from outside the unit. */
  List<String> reads() {
    List<String> own = writes();
    return isPort(OUTPUT)
        ? List.of(name)
        : nodes.stream()
            .flatMap(node -> Subgraphs.reads(node).stream())
            .filter(value -> !own.contains(value))
            .toList();
  }

  /** Returns the family of operators by which the page colours it. */
  String kind() {
    return nodes.stream()
        .map(OperatorFamily::of)
        .max(Comparator.naturalOrder())
        .map(Report::label)
        .orElse("port");
  }
}
