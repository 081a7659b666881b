package io.lathe.internal.kernel.cpu;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.ort.Execution;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Divides the time of a real call among a model's tasks. ONNX Runtime fuses and lays out in its own
 * way, so each node that it runs is traced back to the piece that it came from.
 */
final class RuntimeTimes {
  /** A node in ONNX Runtime's blocked layout is named after the value that it stood for. */
  private static final Pattern BLOCKED =
      Pattern.compile("(?s)(.*?)(_bn|_mul)?_nchwc(_token_\\d+)?");

  private final Map<String, String> keyOfNode = new HashMap<>();
  private final Map<String, String> keyOfValue = new HashMap<>();

  private RuntimeTimes(Specialized model) {
    for (Piece piece : model.pieces()) {
      String key = Specialized.key(piece);
      for (Node node : piece.step().nodes()) {
        keyOfNode.put(node.name(), key);
        node.outputs().forEach(value -> keyOfValue.put(value, key));
      }
    }
    // A node that only renames memory belongs with whatever filled it.
    for (Node node : model.model().graph().nodes()) {
      if (!keyOfNode.containsKey(node.name()) && keyOfValue.containsKey(node.input(0))) {
        keyOfValue.put(node.output(), keyOfValue.get(node.input(0)));
      }
    }
    keyOfValue.remove("");
  }

  /** Returns, by key, what ONNX Runtime runs for one step of each task, and for how long. */
  static Map<String, Workshop.InUse> of(
      Specialized model, Map<String, Tensor> sample, Progress progress) {
    Map<String, Tensor> inputs = new LinkedHashMap<>(sample);
    OnnxModel runnable = Transformers.forOnnxRuntime(withoutCustomOperators(model, inputs));
    List<Execution.Step> steps = Execution.profile(runnable, inputs, progress);
    Map<String, Double> micros = new HashMap<>();
    Map<String, SortedSet<String>> operators = new HashMap<>();
    RuntimeTimes origins = new RuntimeTimes(model);
    for (Execution.Step step : steps.reversed()) {
      origins
          .trace(step.node())
          .ifPresent(
              key -> {
                micros.merge(key, step.micros(), Double::sum);
                operators.computeIfAbsent(key, _ -> new TreeSet<>()).add(label(step.node()));
              });
    }
    Map<String, Workshop.InUse> times = new HashMap<>();
    for (Task task : model.tasks()) {
      SortedSet<String> run = operators.get(task.key());
      times.put(
          task.key(),
          new Workshop.InUse(
              CpuFamilies.RUNTIME
                  + " "
                  + (run == null ? "(fused into a neighbour)" : String.join("+", run)),
              micros.getOrDefault(task.key(), 0.0) / task.steps().size()));
    }
    return times;
  }

  /** Returns a node's task. Going backwards, one that has none of its own takes its reader's. */
  private Optional<String> trace(Node node) {
    Matcher blocked = BLOCKED.matcher(node.name());
    Optional<String> key =
        Optional.ofNullable(keyOfNode.get(node.name()))
            .or(
                () ->
                    Optional.ofNullable(
                        blocked.matches() ? keyOfValue.get(blocked.group(1)) : null))
            .or(
                () ->
                    node.outputs().stream()
                        .flatMap(value -> Stream.ofNullable(keyOfValue.get(value)))
                        .findFirst());
    key.ifPresent(
        found ->
            node.inputs().stream()
                .filter(value -> !value.isEmpty())
                .forEach(value -> keyOfValue.putIfAbsent(value, found)));
    return key;
  }

  private static String label(Node node) {
    return node.domain().endsWith(".nchwc") && !node.op().startsWith("Reorder")
        ? "Nchwc" + node.op()
        : node.op();
  }

  /** Turns the results of the user's own operators into inputs, and adds noise for them. */
  private static OnnxModel withoutCustomOperators(Specialized model, Map<String, Tensor> inputs) {
    Graph graph = model.model().graph();
    Set<String> removed = new HashSet<>();
    List<String> sources = new ArrayList<>(graph.inputs());
    Set<String> results = new LinkedHashSet<>(graph.outputs());
    for (Piece piece : model.pieces()) {
      if (!CpuFamilies.isStandard(piece.step().operation())) {
        String value = piece.step().nodes().getLast().output();
        piece.step().nodes().forEach(node -> removed.add(node.name()));
        results.addAll(piece.model().graph().inputs());
        sources.add(value);
        inputs.put(
            value, Sample.noise(graph.type(value).orElseThrow(), 0, 1, new SplittableRandom(1)));
      }
    }
    List<Node> nodes =
        graph.nodes().stream().filter(node -> !removed.contains(node.name())).toList();
    return model
        .model()
        .withGraph(
            new Graph(
                graph.name(),
                sources,
                List.copyOf(results),
                nodes,
                graph.initializers(),
                graph.types(),
                graph.otherTypes()));
  }
}
