package io.lathe.internal.plan;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes a model show the indices of its Gather and Scatter nodes, so that one outside its table is
 * found in the same way whatever runs the model.
 */
public final class IndexWatch {
  private static final Set<String> ON_ONE_AXIS =
      Set.of("Gather", "GatherElements", "Scatter", "ScatterElements");
  private static final Set<String> ON_LEADING_AXES = Set.of("GatherND", "ScatterND");

  /**
   * One watched node.
   *
   * @param indices an input of the model, or a further output
   * @param shape the further output with the table's shape, or null if {@code sizes} has it
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Site(Node node, String indices, @Nullable String shape, long[] sizes) {}

  private final OnnxModel original;
  private final Names names;
  private final List<Site> sites = new ArrayList<>();
  private final List<Node> added = new ArrayList<>();
  private final Map<String, TensorType> shown = new LinkedHashMap<>();

  /** Watches some of the {@link #doubtful} nodes. */
  public IndexWatch(OnnxModel original, List<Node> nodes) {
    this.original = original;
    Graph graph = original.graph();
    this.names = new Names(graph);
    for (Node node : nodes) {
      String indices = node.input(1);
      if (!graph.inputs().contains(indices) || graph.initializers().containsKey(indices)) {
        indices = show("Cast", indices, Map.of("to", new Attribute.Int(DataType.INT64.onnxCode())));
      }
      Optional<long[]> sizes = knownSizes(node, graph);
      String shape = sizes.isPresent() ? null : show("Shape", node.input(0), Map.of());
      sites.add(new Site(node, indices, shape, sizes.orElse(new long[0])));
    }
  }

  private String show(String op, String value, Map<String, Attribute> attributes) {
    String name = names.fresh(value + "_watched");
    added.add(new Node(name, "", op, List.of(value), List.of(name), attributes));
    shown.put(name, new TensorType(DataType.INT64, Optional.empty()));
    return name;
  }

  /** Returns, in order, the nodes of a graph whose indices some call may put out of range. */
  public static List<Node> doubtful(Graph graph) {
    Map<String, Tensor> constants = new HashMap<>();
    List<Node> doubtful = new ArrayList<>();
    for (Node node : graph.nodes()) {
      if (node.is("Constant")) {
        ConstantNodes.value(node).ifPresent(value -> constants.put(node.output(), value));
      } else if (indexes(node)) {
        Tensor indices = graph.constant(node.input(1)).orElse(constants.get(node.input(1)));
        long[] sizes = knownSizes(node, graph).orElse(null);
        if (indices == null || sizes == null || firstFault(node, indices, sizes).isPresent()) {
          doubtful.add(node);
        }
      }
    }
    return doubtful;
  }

  private static boolean indexes(Node node) {
    return node.domain().isEmpty()
        && (ON_ONE_AXIS.contains(node.op()) || ON_LEADING_AXES.contains(node.op()))
        && node.hasInput(0)
        && node.hasInput(1);
  }

  /** Returns the table's shape, with 0 for an open axis, unless the node may index such a one. */
  private static Optional<long[]> knownSizes(Node node, Graph graph) {
    return graph
        .type(node.input(0))
        .flatMap(TensorType::dims)
        .filter(dims -> !dims.isEmpty())
        .filter(
            dims ->
                (ON_ONE_AXIS.contains(node.op())
                        ? Stream.of(dims.get(firstAxis(node, dims.size())))
                        : dims.stream())
                    .allMatch(Dim.Fixed.class::isInstance))
        .map(
            dims ->
                dims.stream()
                    .mapToLong(dim -> dim instanceof Dim.Fixed(long size) ? size : 0)
                    .toArray());
  }

  /** Returns the first axis that a node indexes, in a table of this rank. */
  private static int firstAxis(Node node, int rank) {
    return Math.floorMod(
        node.intAttribute(ON_ONE_AXIS.contains(node.op()) ? "axis" : "batch_dims", 0), rank);
  }

  /** Whether the last axis of a node's indices holds the coordinates of one place. */
  public static boolean takesCoordinates(Node node) {
    return ON_LEADING_AXES.contains(node.op());
  }

  /** Returns the model with the further outputs after its own. */
  public OnnxModel model() {
    Graph graph = original.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.putAll(shown);
    return original.withGraph(
        graph
            .withNodes(Stream.concat(graph.nodes().stream(), added.stream()).toList())
            .withTypes(types)
            .withOutputs(
                Stream.concat(graph.outputs().stream(), shown.keySet().stream()).toList()));
  }

  /** Returns a model of the further outputs alone, or nothing if the inputs tell all. */
  public Optional<OnnxModel> alone() {
    return shown.isEmpty()
        ? Optional.empty()
        : Optional.of(
            original.withGraph(
                Subgraphs.pruned(model().graph().withOutputs(List.copyOf(shown.keySet())))));
  }

  /**
   * Returns a call's outputs without the further ones.
   *
   * @throws io.lathe.error.BadInputException naming the first index that is outside its table
   */
  public Map<String, Tensor> check(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
    for (Site site : sites) {
      Tensor indices = (shown.containsKey(site.indices()) ? outputs : inputs).get(site.indices());
      long[] sizes =
          site.shape() == null
              ? site.sizes()
              : Objects.requireNonNull(outputs.get(site.shape())).toLongs();
      Optional<Fault> fault = firstFault(site.node(), Objects.requireNonNull(indices), sizes);
      if (fault.isPresent()) {
        throw BadIndex.of(site.node().name(), fault.get().index(), fault.get().size());
      }
    }
    Map<String, Tensor> own = new LinkedHashMap<>(outputs);
    own.keySet().removeAll(shown.keySet());
    return own;
  }

  private record Fault(long index, long size) {}

  private static Optional<Fault> firstFault(Node node, Tensor indices, long[] sizes) {
    int first = firstAxis(node, Math.max(sizes.length, 1));
    long axes = takesCoordinates(node) && indices.shape().rank() > 0 ? indices.shape().dim(-1) : 1;
    // A node that names more axes than its table has is the runtime's to refuse.
    for (long i = 0; first + axes <= sizes.length && i < indices.shape().size(); i++) {
      long index = indices.getLong(i);
      long size = sizes[first + (int) (i % axes)];
      if (index < -size || index >= size) {
        return Optional.of(new Fault(index, size));
      }
    }
    return Optional.empty();
  }
}
