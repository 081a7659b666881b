package io.lathe.internal.guard;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ConstantNodes;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** What a graph, with those around it, proves of the integers that its values can hold. */
final class GuardedValues {
  /** Each element of their result is one of their first operand's. */
  private static final Set<String> MOVES =
      Set.of(
          "Expand",
          "Flatten",
          "Gather",
          "Identity",
          "Reshape",
          "Slice",
          "Split",
          "Squeeze",
          "Tile",
          "Transpose",
          "Unsqueeze");

  private static final Set<String> COUNTS = Set.of("ArgMax", "ArgMin", "NonZero", "Shape", "Size");

  /** They tell a float where an unknown operator before them has left the type open. */
  private static final Set<String> FLOAT_ONLY =
      Set.of("Erf", "Exp", "Log", "ReduceL2", "Sigmoid", "Softmax", "Sqrt", "Tanh");

  private final Graph graph;
  private final @Nullable GuardedValues outer;
  private final Set<String> own;
  private final Map<String, Tensor> constants = new HashMap<>();
  private final Set<String> counts = new HashSet<>();
  private final Set<String> floats = new HashSet<>();

  GuardedValues(Graph graph, @Nullable GuardedValues outer) {
    this.graph = graph;
    this.outer = outer;
    this.own = new HashSet<>(graph.inputs());
    for (String name : graph.initializers().keySet()) {
      if (own.add(name)) {
        constants.put(name, graph.initializers().get(name));
      }
    }
    graph.nodes().forEach(this::learn);
  }

  private void learn(Node node) {
    own.addAll(node.outputs());
    if (!node.domain().isEmpty()) {
      return;
    }
    if (node.is("Constant")) {
      ConstantNodes.value(node).ifPresent(value -> constants.put(node.output(), value));
    } else if (FLOAT_ONLY.contains(node.op())) {
      floats.addAll(node.outputs());
    } else if (COUNTS.contains(node.op())) {
      counts.addAll(node.outputs());
    } else if (node.hasInput(0)) {
      String first = node.input(0);
      boolean moves =
          MOVES.contains(node.op())
              || (node.is("Cast")
                  && node.intAttribute("to", 0) == DataType.INT64.onnxCode()
                  && type(first)
                      .filter(List.of(DataType.INT32, DataType.INT64)::contains)
                      .isPresent());
      if (moves) {
        constant(first).ifPresent(source -> constants.put(node.output(), source));
      }
      if (moves
          ? isCount(first)
          : node.is("Concat") && node.inputs().stream().allMatch(this::isCount)) {
        counts.addAll(node.outputs());
      }
    }
  }

  Optional<DataType> type(String value) {
    return graph
        .type(value)
        .map(TensorType::dataType)
        .or(() -> outer == null || own.contains(value) ? Optional.empty() : outer.type(value));
  }

  boolean isFloat(String value) {
    return scope(value).floats.contains(value)
        || type(value)
            .or(() -> constant(value).map(Tensor::dataType))
            .filter(DataType::isFloat)
            .isPresent();
  }

  /** Whether a value of integers may have this element in some call. */
  boolean mayHold(String value, long element) {
    return constant(value)
        .filter(all -> all.dataType() != DataType.STRING && !all.dataType().isFloat())
        .map(
            all -> LongStream.range(0, all.shape().size()).anyMatch(i -> all.getLong(i) == element))
        .orElse(element >= 0 || !isCount(value));
  }

  /** Returns a tensor that has every element that the value can have. */
  private Optional<Tensor> constant(String value) {
    return Optional.ofNullable(scope(value).constants.get(value));
  }

  private boolean isCount(String value) {
    return scope(value).counts.contains(value);
  }

  private GuardedValues scope(String value) {
    return outer == null || own.contains(value) ? this : outer.scope(value);
  }
}
