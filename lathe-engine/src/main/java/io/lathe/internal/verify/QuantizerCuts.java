package io.lathe.internal.verify;

import io.lathe.internal.compress.Jitter;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Function;

/**
 * A quantized model that is cut at each quantizer. What a quantizer gives becomes an output, and
 * its readers get the reference's own integers as an input. No step that rounds otherwise can then
 * spread, so each stretch between two quantizers is held to the usual limit.
 */
public final class QuantizerCuts {
  /** The changes of a fused operator's scale that bound what an FP32 and an FP16 plan may give. */
  private static final float FINE = 1e-3f;

  private static final float COARSE = 1e-2f;

  /** Judges what a plan gives at one quantizer. */
  private interface Rule {
    Optional<String> fault(Function<String, Tensor> plan, Precision precision);
  }

  private final Graph graph;
  private final Names names;

  /** Nodes that show the reference's side of each cut. */
  private final List<Node> viewers = new ArrayList<>();

  /** The input that takes the place of each value that is cut. */
  private final Map<String, String> feeds = new LinkedHashMap<>();

  private final Set<String> outputs = new LinkedHashSet<>();
  private final Map<Node, Rule> rules = new LinkedHashMap<>();

  /** Values behind a rounding that cannot be cut, such as one in a subgraph. */
  private final Set<String> blurred = new HashSet<>();

  private final Map<String, Tensor> reference;
  private final Set<String> results;
  private final Map<String, Tensor> inputs;
  private final Model model;

  /**
   * Runs the reference on a call, and cuts the model for it.
   *
   * @throws io.lathe.error.BadInputException if the reference cannot show the values
   */
  public QuantizerCuts(Model original, Probe call) {
    OnnxModel whole = original.onnx();
    // Where rounding is the runtime's choice, neither side rounds.
    graph = whole.graph().withNodes(whole.graph().nodes().stream().map(Jitter::unrounded).toList());
    names = new Names(graph);
    outputs.addAll(graph.outputs());
    List<Node> nodes = cutAll();

    List<Node> watched = new ArrayList<>(graph.nodes());
    watched.addAll(viewers);
    Set<String> shown = new LinkedHashSet<>(outputs);
    viewers.forEach(viewer -> shown.add(viewer.output()));
    Graph watching = graph.withNodes(watched).withOutputs(List.copyOf(shown));
    reference = Reference.values(whole.withGraph(watching), call.inputs());
    results = new LinkedHashSet<>(call.outputs().keySet());
    results.removeIf(name -> feeds.containsKey(name) || blurred.contains(name));

    inputs = new LinkedHashMap<>(call.inputs());
    feeds.forEach((value, feed) -> inputs.put(feed, want(value)));
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    feeds.forEach((value, feed) -> types.put(feed, want(value).type()));
    outputs.stream()
        .filter(value -> !graph.outputs().contains(value) && !graph.inputs().contains(value))
        .forEach(value -> types.put(value, want(value).type()));
    List<String> sources = new ArrayList<>(graph.inputs());
    sources.addAll(feeds.values());
    Graph cut =
        graph
            .withNodes(nodes)
            .withInputs(sources, graph.initializers())
            .withOutputs(List.copyOf(outputs))
            .withTypes(types);
    model = Model.of(ShapeInference.infer(whole.withGraph(cut)));
  }

  private List<Node> cutAll() {
    Set<String> varying = new HashSet<>(graph.inputs());
    varying.removeAll(graph.initializers().keySet());
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      List<String> reads = Subgraphs.reads(node);
      boolean blurs = reads.stream().anyMatch(blurred::contains);
      if (reads.stream().anyMatch(varying::contains)) {
        varying.addAll(node.outputs());
        if (quantizesWithin(node)) {
          blurs = cutBefore(node, blurs);
        } else if (isQuantizer(node)) {
          if (!blurs) {
            rules.put(node, ruleFor(node));
          }
          blurs = false;
        }
      }
      List<String> operands = node.inputs().stream().map(v -> feeds.getOrDefault(v, v)).toList();
      nodes.add(Subgraphs.renameCaptures(node.withInputs(operands), feeds));
      if (isQuantizer(node) && varying.contains(node.output())) {
        node.outputs().stream().filter(value -> !value.isEmpty()).forEach(this::cut);
      }
      if (blurs || Subgraphs.of(node).stream().anyMatch(Jitter::mayRound)) {
        blurred.addAll(node.outputs());
      }
    }
    return nodes;
  }

  private static boolean isQuantizer(Node node) {
    return node.op().equals("QuantizeLinear")
        || node.op().equals("DynamicQuantizeLinear")
        || node.op().startsWith("QLinear")
        // Without the result's scale, it gives floats.
        || (node.op().equals("QGemm") && node.hasInput(7));
  }

  private static boolean quantizesWithin(Node node) {
    return node.op().startsWith("DynamicQuantize") && !isQuantizer(node);
  }

  /** Feeds such a node the reference's floats, and returns whether its result is still blurred. */
  private boolean cutBefore(Node node, boolean blurs) {
    String value = node.input(0);
    if (!graph.inputs().contains(value) && !feeds.containsKey(value)) {
      cut(value);
      if (!blurs) {
        rules.put(node, (plan, precision) -> floats("its input", value, plan, precision));
      }
    }
    // A recurrent layer also rounds its own state.
    return node.op().endsWith("LSTM");
  }

  private void cut(String value) {
    feeds.put(value, names.fresh(value + "_given"));
    outputs.add(value);
  }

  private Rule ruleFor(Node node) {
    String q = node.output();
    if (node.op().equals("DynamicQuantizeLinear")) {
      String x = view(node.input(0));
      String scale = node.outputs().get(1);
      String zero = node.outputs().get(2);
      boolean computed = !graph.inputs().contains(node.input(0));
      if (computed) {
        outputs.add(node.input(0));
      }
      return (plan, precision) ->
          (computed
                  ? floats("its input", node.input(0), plan, precision)
                  : Optional.<String>empty())
              .or(() -> floats("its scale", scale, plan, precision))
              .or(
                  () ->
                      Steps.onOwnGrid(want(x), plan.apply(scale), plan.apply(zero))
                          .fault(plan.apply(q), precision));
    }
    if (node.op().equals("QuantizeLinear")) {
      String x = view(node.input(0));
      String scale = view(node.input(1));
      String zero = node.hasInput(2) ? view(node.input(2)) : "";
      boolean ofSoftmax =
          graph.nodes().stream().anyMatch(n -> n.is("Softmax") && n.output().equals(node.input(0)));
      return (plan, precision) -> {
        Optional<Tensor> zeroPoint = Optional.ofNullable(reference.get(zero));
        Steps steps = Steps.onGrid(node, want(x), want(scale), zeroPoint, want(q));
        return (ofSoftmax ? steps.afterSoftmax(want(scale)) : steps)
            .fault(plan.apply(q), precision);
      };
    }
    int scale = Jitter.changedInput(node).orElse(0);
    if (scale == 0) {
      return (plan, precision) -> Steps.beside(want(q)).fault(plan.apply(q), precision);
    }
    List<String> fine = List.of(nudged(node, scale, -FINE), nudged(node, scale, FINE));
    List<String> coarse = List.of(nudged(node, scale, -COARSE), nudged(node, scale, COARSE));
    return (plan, precision) -> {
      List<String> ends = precision == Precision.FP32 ? fine : coarse;
      return Steps.between(want(ends.getFirst()), want(ends.getLast()))
          .fault(plan.apply(q), precision);
    };
  }

  private String view(String value) {
    return viewer("Identity", Map.of(), value);
  }

  /** The sum that a fused operator rounds is no value, but a change of its scale brackets it. */
  private String nudged(Node node, int scale, float share) {
    Attribute factor = new Attribute.Dense(Tensor.of(Shape.of(), 1 + share));
    List<String> operands = new ArrayList<>(node.inputs());
    operands.set(
        scale,
        viewer("Mul", Map.of(), node.input(scale), viewer("Constant", Map.of("value", factor))));
    String name = names.fresh(node.name() + "_nudged");
    viewers.add(
        new Node(name, node.domain(), node.op(), operands, List.of(name), node.attributes()));
    return name;
  }

  private String viewer(String op, Map<String, Attribute> attributes, String... operands) {
    String name = names.fresh("view_" + viewers.size());
    viewers.add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
    return name;
  }

  private Tensor want(String value) {
    return Objects.requireNonNull(reference.get(value));
  }

  private Optional<String> floats(
      String what, String value, Function<String, Tensor> plan, Precision precision) {
    return Optional.ofNullable(
            Parity.compare(value, want(value), plan.apply(value), precision, Tolerance.DEFAULT)
                .failure())
        .map(failure -> what + " " + failure);
  }

  /** Returns the model for a provider to build. */
  public Model model() {
    return model;
  }

  /** Returns its inputs, which must not be changed. */
  public Map<String, Tensor> inputs() {
    return inputs;
  }

  /** Returns how many quantizers are checked. */
  public int count() {
    return rules.size();
  }

  /** Runs a plan of {@link #model}, and says where it first goes wrong. */
  public Optional<String> fault(Plan plan, Precision precision, double mismatchShare) {
    try (Tensors given = plan.run(Case.copy(inputs))) {
      Map<String, Tensor> got = given.asMap();
      for (String name : outputs) {
        Tensor tensor = got.get(name);
        if (reference.containsKey(name)
            && !blurred.contains(name)
            && (tensor == null || !tensor.type().equals(want(name).type()))) {
          return Optional.of("'%s' is %s, not %s".formatted(name, tensor, want(name)));
        }
      }
      for (Map.Entry<Node, Rule> each : rules.entrySet()) {
        Optional<String> fault =
            each.getValue().fault(name -> Objects.requireNonNull(got.get(name)), precision);
        if (fault.isPresent()) {
          return fault.map(why -> "at " + each.getKey() + ", " + why);
        }
      }
      Map<String, Tensor> expected = new LinkedHashMap<>();
      Map<String, Tensor> actual = new LinkedHashMap<>();
      for (String name : results) {
        expected.put(name, want(name));
        Optional.ofNullable(got.get(name)).ifPresent(tensor -> actual.put(name, tensor));
      }
      Tolerance usual = new Tolerance(OptionalDouble.empty(), Optional.empty(), mismatchShare);
      return Parity.compare(expected, actual, precision, usual)
          .failure()
          .map(why -> "after the last, " + why);
    }
  }
}
