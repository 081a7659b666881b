package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.NodeInference;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Guards;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A graph under edit: what rules ask about it, and the changes that they make. */
public final class GraphEditor {
  /** Shapes, axes and scalars, up to this size, are compared by content and cost no allowance. */
  static final long SMALL_BYTES = 1024;

  private final OnnxModel model;
  private final GraphIndex index;
  private final Set<String> inputs;
  private final Set<String> outputs;
  private final Map<String, Tensor> initializers;
  private final Map<String, TensorType> types = new HashMap<>();
  private final Set<String> subgraphLocals = new HashSet<>();
  private final Set<String> takenNames;
  private final Map<String, Integer> lastSuffix = new HashMap<>();
  private final Map<Computation, String> firstToCompute = new HashMap<>();
  private final @Nullable Guards guards;
  private final NodeInference inference;
  private long allowance;

  /**
   * Starts an edit.
   *
   * @param allowance the bytes by which rewrites may grow the initializers, all told
   * @param guards those of an {@link OpenModel}, which the edit adds to; null for any other model
   */
  GraphEditor(OnnxModel model, long allowance, @Nullable Guards guards) {
    Graph graph = model.graph();
    this.model = model;
    this.allowance = allowance;
    this.guards = guards;
    inference =
        guards == null
            ? NodeInference.forAnyCall(model.opset())
            : NodeInference.under(guards, model.opset());
    index = new GraphIndex(graph.nodes());
    index.touchAll();
    inputs = new HashSet<>(graph.inputs());
    outputs = new HashSet<>(graph.outputs());
    initializers = new LinkedHashMap<>(graph.initializers());
    // Only the inputs' types are a promise to the caller. What a file says of other values is often
    // left over from the shapes that it was exported with.
    for (String input : graph.inputs()) {
      graph.type(input).ifPresent(type -> types.put(input, type));
    }
    takenNames = Subgraphs.definitions(graph);
    for (Node node : graph.nodes()) {
      takenNames.add(node.name());
      subgraphLocals.addAll(Subgraphs.locals(node));
    }
    takenNames.addAll(subgraphLocals);
  }

  public int opset() {
    return model.opset();
  }

  public Optional<Node> producer(String value) {
    return index.producer(value);
  }

  /** Returns a value's contents if no call can change them. */
  public Optional<Tensor> constant(String value) {
    return inputs.contains(value) ? Optional.empty() : Optional.ofNullable(initializers.get(value));
  }

  public Optional<TensorType> type(String value) {
    return constant(value).map(Tensor::type).or(() -> Optional.ofNullable(types.get(value)));
  }

  public Optional<List<Dim>> dims(String value) {
    return type(value).flatMap(TensorType::dims);
  }

  public Optional<Shape> shape(String value) {
    return type(value).flatMap(TensorType::shape);
  }

  /** Returns a value's sizes if all are fixed, or in an {@link OpenModel} if all are known. */
  public Optional<Dims> sizes(String value) {
    return type(value).flatMap(this::sizes);
  }

  public Optional<Dims> sizes(TensorType type) {
    return inference.sizes(type);
  }

  /** Returns the elements of a constant of integers, or of a list of open sizes. */
  public Optional<List<Size>> integers(String value) {
    return constant(value)
        .filter(tensor -> Integers.isFoldable(tensor.dataType()))
        .map(tensor -> Size.listOf(tensor.toLongs()))
        .or(
            () ->
                computedSizes(value).filter(_ -> !type(value).orElseThrow().dataType().isFloat()));
  }

  Optional<List<Size>> computedSizes(String value) {
    return inference.elements(value);
  }

  /** Whether a rule may rely on a condition. In an {@link OpenModel} that can make it a guard. */
  public boolean assume(Guard guard) {
    return guards == null ? guard.isProved() : guards.assume(guard);
  }

  /** Returns the types of the outputs of a node that is not in the graph yet. */
  public Map<String, TensorType> infer(Node node, Function<String, Optional<TensorType>> operands) {
    return inference.infer(node, operands, this::constant);
  }

  /** Whether a node, a subgraph or the caller reads a value. */
  public boolean isUsed(String value) {
    return outputs.contains(value) || index.useCount(value) > 0;
  }

  /** Whether anything besides one operand of one node reads a value. */
  public boolean isShared(String value) {
    return outputs.contains(value) || index.useCount(value) > 1;
  }

  /** Returns how many operands, subgraphs and outputs of the model read a value. */
  public int useCount(String value) {
    return index.useCount(value) + (outputs.contains(value) ? 1 : 0);
  }

  /** Returns the nodes that read a value, in the graph's order. */
  public List<Node> readers(String value) {
    return index.readers(value);
  }

  /** Whether a subgraph has a value of its own by this name, which the outer one must not meet. */
  public boolean isShadowed(String value) {
    return subgraphLocals.contains(value);
  }

  /** Returns another node that computes what this one does, among those asked about before. */
  Optional<Node> twin(Node node) {
    Computation computation = Computation.of(node, this);
    Optional<Node> twin =
        Optional.ofNullable(firstToCompute.get(computation))
            .filter(name -> !name.equals(node.name()))
            .flatMap(index::node)
            .filter(other -> Computation.of(other, this).equals(computation));
    if (twin.isEmpty()) {
      firstToCompute.put(computation, node.name());
    }
    return twin;
  }

  boolean mayGrow(long bytes) {
    return bytes <= Math.max(SMALL_BYTES, allowance);
  }

  void grow(long bytes) {
    if (bytes > SMALL_BYTES) {
      allowance -= bytes;
    }
  }

  /** Returns a name that no value or node has had. */
  public String freshName(String hint) {
    String name = hint;
    while (!takenNames.add(name)) {
      name = hint + "_" + lastSuffix.merge(hint, 1, Integer::sum);
    }
    return name;
  }

  public String addConstant(String hint, Tensor value) {
    String name = freshName(hint);
    initializers.put(name, value);
    return name;
  }

  /** Removes a node, and makes its outputs constants. */
  void fold(Node node, Map<String, Tensor> values) {
    remove(node);
    for (String output : node.outputs()) {
      if (isUsed(output)) {
        initializers.put(output, Objects.requireNonNull(values.get(output)));
        index.touchReaders(output);
      }
    }
  }

  public void remove(Node node) {
    index.replace(node, List.of());
  }

  public void replace(Node node, List<Node> replacements) {
    index.replace(node, replacements);
  }

  /** Replaces a node and its only reader by {@code fused}, which takes the reader's outputs. */
  void fuse(Node first, Node reader, Node fused) {
    remove(reader);
    replace(first, List.of(fused.withOutputs(reader.outputs())));
  }

  /** Removes a node whose first output always equals {@code source} and whose others are unused. */
  Outcome bypass(Node node, String source) {
    return bypass(node, Map.of(node.output(), source));
  }

  /** Removes a node, given for each of its used outputs another value that always equals it. */
  Outcome bypass(Node node, Map<String, String> sources) {
    for (Map.Entry<String, String> entry : sources.entrySet()) {
      String source = entry.getValue();
      if (isShadowed(source)) {
        return Outcome.declined("a subgraph has its own value named '" + source + "'");
      }
      if (outputs.contains(entry.getKey())
          && (outputs.contains(source) || producer(source).isEmpty())) {
        return Outcome.declined("output '" + entry.getKey() + "' must keep its own name");
      }
    }
    remove(node);
    sources.forEach(
        (value, source) -> {
          if (outputs.contains(value)) {
            rename(source, value);
          } else {
            index.redirect(value, source);
          }
        });
    return Outcome.APPLIED;
  }

  private void rename(String from, String to) {
    Node producer = producer(from).orElseThrow();
    List<String> renamed = producer.outputs().stream().map(v -> v.equals(from) ? to : v).toList();
    index.redirect(from, to);
    replace(producer, List.of(producer.withOutputs(renamed)));
  }

  /** Takes the next node that rules should look at, with its outputs' types brought up to date. */
  Optional<Node> next() {
    // Freed as they go, so that a chain of folds holds one copy of a weight, not one per step.
    index.takeAbandoned().stream().filter(this::isUnusedConstant).forEach(initializers::remove);
    Optional<Node> next = index.nextPending();
    next.ifPresent(this::inferTypes);
    return next;
  }

  private void inferTypes(Node node) {
    Map<String, TensorType> inferred = infer(node, this::type);
    for (String value : node.outputs()) {
      Optional<TensorType> type =
          Optional.ofNullable(inferred.get(value)).or(() -> declaredElementsAndRank(value));
      if (type.isPresent() && !type.get().equals(types.put(value, type.get()))) {
        index.touchReaders(value);
      }
    }
  }

  private Optional<TensorType> declaredElementsAndRank(String value) {
    return model
        .graph()
        .type(value)
        .map(
            type ->
                new TensorType(
                    type.dataType(),
                    type.dims().map(all -> Collections.nCopies(all.size(), new Dim.Unknown()))));
  }

  /** Returns a model of one node whose operands are all constant. */
  OnnxModel isolate(Node node) {
    Map<String, Tensor> constants = new LinkedHashMap<>();
    node.inputs().forEach(value -> constant(value).ifPresent(t -> constants.put(value, t)));
    List<String> results = node.outputs().stream().filter(value -> !value.isEmpty()).toList();
    Graph graph =
        new Graph("node", List.of(), results, List.of(node), constants, Map.of(), Map.of());
    return new OnnxModel(model.irVersion(), model.opsets(), graph, Opaque.EMPTY);
  }

  /** Drops the constants that nothing reads, and returns how many there were. */
  int dropUnusedConstants() {
    int before = initializers.size();
    initializers.keySet().removeIf(this::isUnusedConstant);
    return before - initializers.size();
  }

  private boolean isUnusedConstant(String value) {
    return constant(value).isPresent() && !isUsed(value);
  }

  boolean hasNode(String name) {
    return index.node(name).isPresent();
  }

  /** Returns the edited graph, with the types that the edit has inferred. */
  Graph toGraph() {
    Graph original = model.graph();
    List<Node> nodes = index.sorted();
    Set<String> values = new LinkedHashSet<>(original.inputs());
    nodes.forEach(node -> values.addAll(node.outputs()));
    values.addAll(original.outputs());
    Map<String, TensorType> known = new LinkedHashMap<>();
    values.forEach(value -> type(value).ifPresent(type -> known.put(value, type)));
    Map<String, Opaque> others = new LinkedHashMap<>(original.otherTypes());
    others.keySet().retainAll(values);
    return new Graph(
        original.name(), original.inputs(), original.outputs(), nodes, initializers, known, others);
  }
}
