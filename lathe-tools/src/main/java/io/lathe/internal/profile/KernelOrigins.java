package io.lathe.internal.profile;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.trace.NodeWork;
import io.lathe.internal.trace.Timeline;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the nodes of the user's model behind each step that ran.
 *
 * <p>Optimizers keep the name of a value that still exists, so a step stands for the nodes that
 * produced its outputs in the model. Going backwards from there, a node that no step names was
 * fused into the step of its reader, unless it depends on constants and shapes alone.
 */
final class KernelOrigins {
  /** A node in ONNX Runtime's blocked layout is named after the value that it stood for. */
  private static final Pattern BLOCKED =
      Pattern.compile("(?s)(.*?)(_bn|_mul)?_nchwc(_token_\\d+)?");

  /** ONNX Runtime adds this to the name of a node that it replaces, as by a quantized one. */
  private static final Pattern REPLACED = Pattern.compile("(_token_\\d+)++$");

  /** A quantized kernel does these to its result, by its weights and the range of its output. */
  private static final Set<String> EPILOGUES =
      Set.of("BatchNormalization", "Relu", "Clip", "QuantizeLinear");

  /** What an optimizer puts around a fused node, to give its result the old form and name. */
  private static final Set<String> ADAPTERS =
      Set.of(
          "ReorderOutput",
          "Reshape",
          "Transpose",
          "Cast",
          "Split",
          "Slice",
          "Squeeze",
          "Unsqueeze",
          "DequantizeLinear");

  /**
   * The first of these that a step has gives it its name, unless an operator of another domain
   * does.
   */
  private static final List<Pattern> HEAVIEST_FIRST =
      Stream.of(
              "Attention|Softmax",
              ".*(Conv|MatMul|Gemm).*|Einsum|LSTM|GRU|RNN",
              ".*(Norm|Pool|Reduce).*")
          .map(Pattern::compile)
          .toList();

  /**
   * The model's side of a step.
   *
   * @param main the node that its time counts for
   * @param nodes empty if the back end has put the step in, beside {@code main}
   */
  record Origin(Optional<Node> main, List<Node> nodes) {}

  private final Graph model;
  private final List<Timeline.Step> steps;
  private final GraphIndex index;

  /** By a value of the graph that ran. */
  private final Map<String, Node> ranProducers = new HashMap<>();

  private final Map<String, Integer> stepOfValue = new HashMap<>();

  /** By the name of the model's node. */
  private final Map<String, Integer> owners = new HashMap<>();

  private KernelOrigins(Graph model, Timeline timeline) {
    this.model = model;
    this.steps = timeline.steps();
    this.index = new GraphIndex(model.nodes());
    timeline.views().forEach(view -> outputs(view).forEach(value -> ranProducers.put(value, view)));
    forEachRan(
        (node, step) ->
            outputs(node)
                .forEach(
                    value -> {
                      ranProducers.put(value, node);
                      stepOfValue.put(value, step);
                    }));
  }

  /** Returns the origin of each step. */
  static List<Origin> of(Graph model, Timeline timeline) {
    KernelOrigins origins = new KernelOrigins(model, timeline);
    origins.forEachRan(origins::claimByName);
    origins.forEachRan((node, _) -> origins.claimByOutputs(node));
    timeline.views().forEach(origins::claimByOutputs);
    origins.forEachRan(origins::claimBlocked);
    origins.claimEpilogues();
    origins.claimFused();
    return origins.origins();
  }

  private void forEachRan(ObjIntConsumer<Node> action) {
    for (int step = 0; step < steps.size(); step++) {
      for (Node node : steps.get(step).nodes()) {
        action.accept(node, step);
      }
    }
  }

  private void claimByName(Node ran, int step) {
    original(ran).ifPresent(same -> owners.putIfAbsent(same.name(), step));
  }

  private boolean isOriginal(Node ran) {
    return original(ran).isPresent();
  }

  private Optional<Node> original(Node ran) {
    // An adapter is new, and is named after its operator, as one of the user's may be too.
    String before =
        ADAPTERS.contains(ran.op()) ? ran.name() : REPLACED.matcher(ran.name()).replaceFirst("");
    return Stream.of(ran.name(), before)
        .flatMap(name -> index.node(name).stream())
        .filter(same -> ran.op().endsWith(same.op()))
        .findFirst();
  }

  private void claimByOutputs(Node ran) {
    for (String value : outputs(ran)) {
      Node producer = index.producer(value).orElse(null);
      if (producer != null) {
        Node worker = ran;
        String result = value;
        while (isAdapter(worker)
            && !worker.op().equals(producer.op())
            && ranProducers.containsKey(worker.input(0))) {
          result = worker.input(0);
          worker = ranProducers.get(worker.input(0));
        }
        Integer step = stepOfValue.get(result);
        if (step != null) {
          owners.putIfAbsent(producer.name(), step);
        }
      }
    }
  }

  private boolean isAdapter(Node ran) {
    return ADAPTERS.contains(ran.op()) && !isOriginal(ran);
  }

  /**
   * A blocked convolution takes in a sum and an activation that come after the value in its name.
   */
  private void claimBlocked(Node ran, int step) {
    Matcher blocked = BLOCKED.matcher(ran.name());
    Node last =
        !isOriginal(ran) && blocked.matches()
            ? index.producer(blocked.group(1)).orElse(null)
            : null;
    if (last == null) {
      return;
    }
    owners.put(last.name(), step);
    if (ran.hasInput(3) && !last.is("Add")) {
      last = claimReader(last, Set.of("Add", "Sum"), step);
    }
    if (ran.attributes().get("activation") instanceof Attribute.Text(String op) && !last.is(op)) {
      claimReader(last, Set.of(op), step);
    }
  }

  private Node claimReader(Node node, Set<String> ops, int step) {
    List<Node> next = index.readers(node.output());
    if (next.size() != 1 || !ops.contains(next.getFirst().op())) {
      return node;
    }
    owners.putIfAbsent(next.getFirst().name(), step);
    return next.getFirst();
  }

  /**
   * The names of values do not survive quantization, so these would be taken for their reader's.
   */
  private void claimEpilogues() {
    for (Node node : model.nodes()) {
      Integer step = owners.get(node.name());
      if (step != null
          && !outputs(node).isEmpty()
          && steps.get(step).nodes().stream().anyMatch(ran -> ran.op().startsWith("QLinear"))) {
        claimReader(node, EPILOGUES, step);
      }
    }
  }

  private void claimFused() {
    Set<String> folded = new HashSet<>(model.initializers().keySet());
    Set<String> gone = new HashSet<>();
    for (Node node : model.nodes()) {
      if (!owners.containsKey(node.name())
          && (node.is("Shape") || node.is("Size") || folded.containsAll(Subgraphs.reads(node)))) {
        folded.addAll(node.outputs());
        gone.add(node.name());
      }
    }
    for (Node node : model.nodes().reversed()) {
      if (!gone.contains(node.name()) && !owners.containsKey(node.name())) {
        outputs(node).stream()
            .flatMap(value -> index.readers(value).stream())
            .filter(reader -> !reader.is("Shape"))
            .flatMap(reader -> Stream.ofNullable(owners.get(reader.name())))
            .min(Comparator.naturalOrder())
            .ifPresent(step -> owners.put(node.name(), step));
      }
    }
  }

  private List<Origin> origins() {
    Map<Integer, List<Node>> owned =
        model.nodes().stream()
            .filter(node -> owners.containsKey(node.name()))
            .collect(Collectors.groupingBy(node -> owners.getOrDefault(node.name(), -1)));
    Map<Integer, Node> mains = new HashMap<>();
    owned.forEach((step, nodes) -> mains.put(step, main(steps.get(step), nodes)));
    // A step that was put in serves the step whose result it converts, or else the one that reads
    // it.
    forEachRan(
        (node, step) -> {
          if (isAdapter(node) && !node.is("Reshape")) {
            Optional.ofNullable(stepOfValue.get(node.input(0)))
                .map(mains::get)
                .ifPresent(main -> mains.putIfAbsent(step, main));
          }
        });
    for (int step = steps.size() - 1; step >= 0; step--) {
      Node main = mains.get(step);
      if (main != null) {
        steps.get(step).nodes().stream()
            .flatMap(node -> node.inputs().stream())
            .flatMap(value -> Stream.ofNullable(stepOfValue.get(value)))
            .forEach(source -> mains.putIfAbsent(source, main));
      }
    }
    return IntStream.range(0, steps.size())
        .mapToObj(
            step ->
                new Origin(
                    Optional.ofNullable(mains.get(step)), owned.getOrDefault(step, List.of())))
        .toList();
  }

  private static Node main(Timeline.Step step, List<Node> nodes) {
    for (Pattern heavy : HEAVIEST_FIRST) {
      for (Node node : nodes) {
        if (heavy.matcher(node.op()).matches() || !node.domain().isEmpty()) {
          return node;
        }
      }
    }
    Set<String> ran =
        step.nodes().stream().map(node -> NodeWork.plain(node.op())).collect(Collectors.toSet());
    return nodes.stream()
        .filter(node -> ran.contains(node.op()))
        .findFirst()
        .orElse(nodes.getLast());
  }

  private static List<String> outputs(Node node) {
    return node.outputs().stream().filter(value -> !value.isEmpty()).toList();
  }
}
