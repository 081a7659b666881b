package io.lathe.internal.seed;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds each input's role by following the graph backwards from the operands that limit it. */
public final class Roles {
  /** Operators whose every operand is a size or a count. */
  private static final Set<String> ALL_STEER =
      names("Range ConstantOfShape HannWindow HammingWindow BlackmanWindow MelWeightMatrix");

  /** Operators whose operands after the first are sizes, scales or axes. */
  private static final Set<String> REST_STEER =
      names(
          "Resize Upsample Reshape Expand Tile Slice TopK Pad Split Squeeze Unsqueeze OneHot CumSum"
              + " CenterCropPad Col2Im AffineGrid DFT Compress SplitToSequence");

  /** Operators that pass their first operand's values on unchanged. */
  public static final Set<String> CARRIERS =
      names("Identity Cast Reshape Flatten Squeeze Unsqueeze Transpose Expand Slice Tile");

  /** The names of masks, in lower case. */
  public static final String MASK = ".*masks?([^a-z].*)?";

  private Roles() {}

  public static Map<String, InputRole> of(Graph graph) {
    List<Node> nodes = new ArrayList<>();
    collect(graph, nodes);
    Map<String, Node> steers = new HashMap<>();
    Map<String, Long> limits = new HashMap<>();
    Set<String> flags = new HashSet<>();
    for (Node node : nodes.reversed()) {
      traceFlag(graph, node, flags);
      traceSteering(node, steers);
      traceLimit(graph, node, limits);
    }
    Map<String, InputRole> roles = new HashMap<>();
    for (String input : graph.inputs()) {
      String name = input.toLowerCase(Locale.ROOT);
      Node steered = steers.get(input);
      Long limit = limits.get(input);
      // An image also steers shapes, in a detector; only scalars and vectors are settings.
      int rank = graph.type(input).flatMap(TensorType::dims).map(List::size).orElse(0);
      boolean integer = graph.type(input).filter(type -> !type.dataType().isFloat()).isPresent();
      Optional<Long> expected = expected(graph, input);
      if (input.equals(SeededNoise.SEED)) {
        roles.put(input, new InputRole.Index(Integer.MAX_VALUE));
      } else if (integer && expected.isPresent()) {
        roles.put(input, new InputRole.Setting(expected.get()));
      } else if (steered != null && rank <= 1) {
        roles.put(input, new InputRole.Steering(steered));
      } else if (name.matches(MASK)) {
        roles.put(input, new InputRole.Mask());
      } else if (integer && name.contains("position")) {
        roles.put(input, new InputRole.Positions());
      } else if (integer && limit != null) {
        roles.put(input, new InputRole.Index(limit));
      } else if (integer && rank > 1 && flags.contains(input) && !isByte(graph, input)) {
        roles.put(input, new InputRole.Mask());
      } else {
        roles.put(input, new InputRole.Data());
      }
    }
    return roles;
  }

  /**
   * Returns the inputs whose values must not be made up freely. They may decide how much work a
   * call is, or reach an operator whose result is undefined for some: a Scatter for repeated
   * indices, and a Cast for a float that its integer type cannot hold.
   */
  public static Set<String> fragile(Graph graph) {
    List<Node> nodes = new ArrayList<>();
    collect(graph, nodes);
    Map<String, Node> steers = new HashMap<>();
    for (Node node : nodes.reversed()) {
      if (node.is("Loop")) {
        Subgraphs.reads(node).forEach(value -> steers.put(value, node));
      } else if (node.op().startsWith("Scatter") && node.hasInput(1)) {
        steers.put(node.input(1), node);
      } else if (node.is("Cast") && narrowsFloat(graph, node)) {
        steers.put(node.input(0), node);
      }
      traceSteering(node, steers);
    }
    return graph.inputs().stream().filter(steers::containsKey).collect(Collectors.toSet());
  }

  /** Returns the constant that a single number must equal for an If to take its first branch. */
  private static Optional<Long> expected(Graph graph, String input) {
    if (graph.type(input).filter(Roles::isScalar).isEmpty()) {
      return Optional.empty();
    }
    GraphIndex index = new GraphIndex(graph.nodes());
    return index.readers(input).stream()
        .filter(node -> node.is("Equal"))
        .filter(node -> index.readers(node.output()).stream().anyMatch(reader -> reader.is("If")))
        .flatMap(node -> node.inputs().stream())
        .map(
            value ->
                graph
                    .constant(value)
                    .or(
                        () ->
                            index
                                .producer(value)
                                .filter(node -> node.is("Constant"))
                                .flatMap(ConstantNodes::value)))
        .flatMap(Optional::stream)
        .filter(number -> number.shape().size() == 1 && Fill.isInteger(number.dataType()))
        .map(number -> number.getLong(0))
        .filter(number -> number < Long.MAX_VALUE)
        .findFirst();
  }

  private static boolean narrowsFloat(Graph graph, Node cast) {
    return graph.type(cast.input(0)).filter(from -> from.dataType().isFloat()).isPresent()
        && DataType.findOnnxCode(cast.intAttribute("to", 0))
            .filter(Fill::isInteger)
            .filter(to -> to != DataType.BOOL && to != DataType.INT32 && to != DataType.INT64)
            .isPresent();
  }

  /** Lists the nodes of subgraphs too, since they may read the model's inputs by name. */
  private static void collect(Graph graph, List<Node> nodes) {
    for (Node node : graph.nodes()) {
      for (Attribute attribute : node.attributes().values()) {
        if (attribute instanceof Attribute.Subgraph(Graph body)) {
          collect(body, nodes);
        }
      }
      nodes.add(node);
    }
  }

  private static void traceSteering(Node node, Map<String, Node> steers) {
    if (node.is("Shape") || node.is("Size")) {
      return;
    }
    Optional<Node> downstream =
        node.outputs().stream().filter(steers::containsKey).findFirst().map(steers::get);
    for (int operand = 0; operand < node.inputs().size(); operand++) {
      if (!node.hasInput(operand)) {
        continue;
      }
      String value = node.input(operand);
      if (steers(node, operand)) {
        steers.put(value, node);
      } else {
        downstream.ifPresent(steered -> steers.putIfAbsent(value, steered));
      }
    }
  }

  private static boolean steers(Node node, int operand) {
    if (operand == 0) {
      return ALL_STEER.contains(node.op()) || node.is("Loop");
    }
    return ALL_STEER.contains(node.op())
        || REST_STEER.contains(node.op())
        || node.op().startsWith("Reduce")
        || (node.is("NonMaxSuppression") && operand >= 2);
  }

  private static void traceLimit(Graph graph, Node node, Map<String, Long> limits) {
    if ((node.is("Gather") || node.is("GatherElements")) && node.hasInput(1)) {
      List<Dim> dims = graph.type(node.input(0)).flatMap(TensorType::dims).orElse(List.of());
      // Two rows are the fewest that let the values vary.
      long rows = 2;
      if (!dims.isEmpty()
          && dims.get(Math.floorMod(node.intAttribute("axis", 0), dims.size()))
              instanceof Dim.Fixed(long size)) {
        rows = Math.max(size, 1);
      }
      limits.merge(node.input(1), rows, Math::min);
    } else if (node.op().equals("EmbedLayerNormalization")) {
      // Tokens pick from its third operand, and their types from its fifth.
      for (int ids = 0; ids < 2; ids++) {
        if (node.hasInput(ids)) {
          String value = node.input(ids);
          graph
              .constant(node.input(2 + 2 * ids))
              .ifPresent(table -> limits.merge(value, table.shape().dim(0), Math::min));
        }
      }
    } else if (CARRIERS.contains(node.op()) && node.hasInput(0) && !node.outputs().isEmpty()) {
      Long limit = limits.get(node.output());
      if (limit != null) {
        limits.merge(node.input(0), limit, Math::min);
      }
    }
  }

  /** Finds masks that have no telling name: they are read as truth values, or subtracted from 1. */
  private static void traceFlag(Graph graph, Node node, Set<String> flags) {
    if (node.is("Sub") && graph.type(node.input(0)).filter(Roles::isScalar).isPresent()) {
      flags.add(node.input(1));
    } else if (CARRIERS.contains(node.op()) && node.hasInput(0) && !node.outputs().isEmpty()) {
      boolean toBool = node.is("Cast") && node.intAttribute("to", 0) == DataType.BOOL.onnxCode();
      if (toBool || flags.contains(node.output())) {
        flags.add(node.input(0));
      }
    }
  }

  private static boolean isScalar(TensorType type) {
    return type.shape().filter(shape -> shape.size() == 1).isPresent();
  }

  /** Every value of a pixel or a truth value is valid, whatever is done with it. */
  private static boolean isByte(Graph graph, String input) {
    return graph.type(input).filter(type -> type.dataType().bits() <= Byte.SIZE).isPresent();
  }

  private static Set<String> names(String spaced) {
    return Set.of(spaced.split(" ", -1));
  }
}
