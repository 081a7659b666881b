package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Steps that are so alike that one measurement serves them all. */
public record Task(String key, List<Step> steps) {
  private static final int NAMED_OPERATORS = 3;

  /** Returns the name under which tuning records and bundles know an operation. */
  public static String key(Operation operation) {
    return operation.key().digest();
  }

  public static List<Task> of(List<Schedule> schedules) {
    return ofSteps(schedules.stream().flatMap(schedule -> schedule.steps().stream()).toList());
  }

  public static List<Task> ofSteps(List<Step> steps) {
    Map<String, List<Step>> alike =
        steps.stream()
            .collect(
                Collectors.groupingBy(
                    step -> key(step.operation()), LinkedHashMap::new, Collectors.toList()));
    return alike.entrySet().stream()
        .map(entry -> new Task(entry.getKey(), entry.getValue()))
        .toList();
  }

  public Operation operation() {
    return steps.getFirst().operation();
  }

  /** Returns its operators; of a long chain, only the first few. */
  public String operators() {
    List<String> ops = steps.getFirst().nodes().stream().map(Node::op).toList();
    if (ops.size() > NAMED_OPERATORS + 2) {
      return "%s+%s more"
          .formatted(
              String.join("+", ops.subList(0, NAMED_OPERATORS)), ops.size() - NAMED_OPERATORS);
    }
    if (operation().output().isStatus()) {
      return "range check";
    }
    return ops.isEmpty() ? "output" : String.join("+", ops);
  }

  /** Returns its operators and shapes, for people. */
  public String describe() {
    Operation main = operation() instanceof Merged merged ? merged.main() : operation();
    String filter = main instanceof Contraction conv ? " filter " + conv.filter().dims() : "";
    return operators() + " " + main.output().dims() + filter;
  }
}
