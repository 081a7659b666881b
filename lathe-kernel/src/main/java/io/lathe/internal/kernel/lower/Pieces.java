package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Cuts a graph of fixed shapes into pieces that a kernel could each replace, for a runtime that
 * keeps the rest. Any graph can be cut: what cannot be lowered becomes {@link OpaqueOperation}.
 */
public final class Pieces {
  /** A runtime gives these their input's memory. */
  private static final Set<String> FREE =
      Set.of("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze");

  /**
   * Few kernels beat the runtime's own for these, while many beat its chains of small operators.
   */
  private static final Set<String> PRODUCTS = Set.of("Conv", "Gemm", "MatMul");

  /** So a chain of more nodes than this, after a product, is a piece of its own. */
  private static final int MAX_PRODUCT_EPILOGUE = 3;

  private final OnnxModel model;

  /** The values that anything reads. */
  private final Set<String> used;

  /** A step whose operands and result are edges, and the model that consists of its nodes. */
  public record Piece(Step step, OnnxModel model) {}

  private Pieces(OnnxModel model) {
    this.model = model;
    this.used = new HashSet<>(model.graph().outputs());
    model.graph().nodes().forEach(node -> used.addAll(Subgraphs.reads(node)));
  }

  /** Returns pieces that hold each node that does any work once, in an order in which they run. */
  public static List<Piece> of(OnnxModel model) {
    return new Pieces(model).cut();
  }

  private List<Piece> cut() {
    Graph graph = model.graph();
    Map<String, Piece> byLastNode = new HashMap<>();
    List<Node> lowerable = new ArrayList<>();
    List<String> kept = new ArrayList<>(graph.outputs());
    for (Node node : graph.nodes()) {
      if (!node.domain().isEmpty() || !FREE.contains(node.op())) {
        byLastNode.put(node.name(), piece(List.of(node)));
      }
      Piece piece = byLastNode.get(node.name());
      if (piece == null || piece.step.operation() instanceof OpaqueOperation) {
        kept.addAll(Subgraphs.reads(node));
      } else {
        lowerable.add(node);
      }
    }
    Graph rest =
        new Graph(
            graph.name(),
            graph.inputs(),
            kept,
            lowerable,
            graph.initializers(),
            graph.types(),
            Map.of());
    for (Fusion.Group group : Fusion.groups(new SizedGraph(model.withGraph(rest)), true)) {
      for (List<Node> nodes : parts(group)) {
        Piece fused = piece(nodes);
        if (!(fused.step.operation() instanceof OpaqueOperation)) {
          nodes.forEach(node -> byLastNode.remove(node.name()));
          byLastNode.put(nodes.getLast().name(), fused);
        }
      }
    }
    return graph.nodes().stream()
        .flatMap(n -> Stream.ofNullable(byLastNode.get(n.name())))
        .toList();
  }

  private static List<List<Node>> parts(Fusion.Group group) {
    List<Node> nodes = group.nodes();
    Node anchor = group.anchor;
    boolean splits =
        anchor != null
            && PRODUCTS.stream().anyMatch(anchor::is)
            && group.epilogue.size() > MAX_PRODUCT_EPILOGUE;
    return splits
        ? List.of(nodes.subList(0, group.prologue.size() + 1), group.epilogue)
        : List.of(nodes);
  }

  private Piece piece(List<Node> nodes) {
    OnnxModel alone = alone(nodes);
    SizedGraph graph = new SizedGraph(alone);
    Optional<Support.Refusal> refusal =
        new Support(graph)
            .refusal()
            .or(
                () ->
                    nodes.stream()
                        .filter(node -> isForGpus(graph, node))
                        .findFirst()
                        .map(
                            node ->
                                new Support.Refusal(
                                    "run " + node, "it has no kernel for this operator")));
    List<Step> steps =
        refusal.isEmpty() ? Lowering.lower(alone, Style.ROW_MAJOR).steps() : List.of();
    if (steps.size() == 1 && alone.graph().outputs().size() == 1) {
      return new Piece(new Step(steps.getFirst().operation(), nodes), alone);
    }
    String reason =
        refusal
            .map(Support.Refusal::reason)
            .orElse(steps.isEmpty() ? "its result is empty" : "it takes more than one kernel");
    return new Piece(new Step(opaque(nodes.getLast(), reason), nodes), alone);
  }

  /** Inside a runtime's session there are no primitives, and only a NaN can report an error. */
  private static boolean isForGpus(SizedGraph graph, Node node) {
    return Decompositions.covers(graph, node)
        || IntegerOps.mayFail(graph, node)
        || Lookups.failsSilently(graph, node);
  }

  private OnnxModel alone(List<Node> nodes) {
    Graph graph = model.graph();
    Set<String> defined = new HashSet<>();
    nodes.forEach(node -> defined.addAll(node.outputs()));
    Set<String> inputs = new LinkedHashSet<>();
    Map<String, Tensor> constants = new LinkedHashMap<>();
    nodes.stream()
        .flatMap(node -> Subgraphs.reads(node).stream())
        .filter(value -> !defined.contains(value))
        .forEach(
            value ->
                graph
                    .constant(value)
                    .ifPresentOrElse(t -> constants.put(value, t), () -> inputs.add(value)));
    List<String> outputs = nodes.getLast().outputs().stream().filter(used::contains).toList();
    Map<String, TensorType> types = new HashMap<>();
    Stream.concat(inputs.stream(), defined.stream())
        .forEach(value -> graph.type(value).ifPresent(type -> types.put(value, type)));
    return model.withGraph(
        new Graph(graph.name(), List.copyOf(inputs), outputs, nodes, constants, types, Map.of()));
  }

  private Operation opaque(Node node, String reason) {
    // A node with a body or a tensor among its attributes is like no other.
    boolean plain =
        node.attributes().values().stream()
            .noneMatch(
                a ->
                    a instanceof Attribute.Subgraph
                        || a instanceof Attribute.Dense
                        || a instanceof Attribute.Other);
    return new OpaqueOperation(
        SizedGraph.operator(node),
        plain ? new TreeMap<>(node.attributes()).toString() : node.name(),
        reason,
        Subgraphs.reads(node).stream().map(value -> view(value, true)).toList(),
        view(node.outputs().isEmpty() ? "" : node.output(), false));
  }

  private View view(String value, boolean isInput) {
    Optional<TensorType> type = model.graph().type(value);
    Shape shape = type.flatMap(TensorType::shape).orElse(Shape.of(0));
    ElementType element =
        type.map(TensorType::dataType).map(Pieces::nearest).orElse(ElementType.U8);
    return new View(
        new Buffer.Edge(value, isInput, element, Size.of(shape.size())), 0, Layout.rowMajor(shape));
  }

  /** Returns the type itself, or else one of its size, which is enough to count bytes. */
  private static ElementType nearest(DataType type) {
    return ElementType.of(type)
        .or(
            () ->
                Stream.of(ElementType.values())
                    .filter(e -> e.dataType().bits() == type.bits())
                    .findFirst())
        .orElse(ElementType.U8);
  }
}
