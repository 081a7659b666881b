package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Catalog;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Schedule;
import io.lathe.internal.cuda.lower.Step;
import io.lathe.internal.graph.Node;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Steps that are so alike that one measurement serves them all. */
record Task(String key, List<Step> steps) {
  static List<Task> of(List<Schedule> schedules) {
    Map<String, List<Step>> alike =
        schedules.stream()
            .flatMap(schedule -> schedule.steps().stream())
            .collect(
                Collectors.groupingBy(
                    step -> Catalog.key(step.operation()),
                    LinkedHashMap::new,
                    Collectors.toList()));
    return alike.entrySet().stream()
        .map(entry -> new Task(entry.getKey(), entry.getValue()))
        .toList();
  }

  Operation operation() {
    return steps.getFirst().operation();
  }

  /** Returns its operators and shapes, for people. */
  String describe() {
    String ops = steps.getFirst().nodes().stream().map(Node::op).collect(Collectors.joining("+"));
    String filter =
        operation() instanceof Operation.Convolution conv ? " filter " + conv.filter().shape() : "";
    return (ops.isEmpty() ? "output" : ops) + " " + operation().output().shape() + filter;
  }
}
