package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongBinaryOperator;
import java.util.stream.LongStream;

/**
 * Evaluates the constant nodes of one graph, by the cheapest way that is sure. A call to the {@link
 * ConstantEvaluator} costs a session, and a transformer has a thousand nodes of shape arithmetic:
 * the simplest are done here, and the rest are remembered, as every layer repeats them.
 */
final class NodeEvaluator {
  private static final Set<String> VIEWS =
      Set.of("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze");

  private final ConstantEvaluator evaluator;
  private final Map<Computation, List<Tensor>> remembered = new HashMap<>();

  NodeEvaluator(ConstantEvaluator evaluator) {
    this.evaluator = evaluator;
  }

  /** Returns the outputs of a pure node whose operands are all constant. */
  Map<String, Tensor> evaluate(Node node, GraphEditor graph) {
    Optional<Tensor> direct = graph.shape(node.output()).flatMap(s -> direct(node, s, graph));
    if (direct.isPresent()) {
      return Map.of(node.output(), direct.get());
    }
    OnnxModel model = graph.isolate(node);
    List<String> names = model.graph().outputs();
    Computation computation = Computation.of(node, graph);
    List<Tensor> values = remembered.get(computation);
    if (values == null) {
      Map<String, Tensor> evaluated = evaluator.evaluate(model);
      values = names.stream().map(name -> Objects.requireNonNull(evaluated.get(name))).toList();
      if (values.stream().allMatch(value -> value.data().byteSize() <= GraphEditor.SMALL_BYTES)) {
        remembered.put(computation, values);
      }
    }
    Map<String, Tensor> results = new LinkedHashMap<>();
    for (int i = 0; i < names.size(); i++) {
      results.put(names.get(i), values.get(i));
    }
    return results;
  }

  private static Optional<Tensor> direct(Node node, Shape shape, GraphEditor graph) {
    List<Tensor> in = node.inputs().stream().flatMap(v -> graph.constant(v).stream()).toList();
    if (VIEWS.contains(node.op()) && in.getFirst().shape().size() == shape.size()) {
      return Optional.of(in.getFirst().reshape(shape));
    }
    if (!in.stream().allMatch(t -> t.dataType() == DataType.INT64 && t.shape().rank() <= 1)) {
      return Optional.empty();
    }
    Optional<LongStream> values =
        switch (node.op()) {
          case "Concat" -> Optional.of(in.stream().flatMapToLong(t -> Arrays.stream(t.toLongs())));
          case "Gather" -> gather(in.getFirst().toLongs(), in.getLast().toLongs());
          case "Add" -> Optional.of(combine(in, shape, Long::sum));
          case "Sub" -> Optional.of(combine(in, shape, (a, b) -> a - b));
          case "Mul" -> Optional.of(combine(in, shape, (a, b) -> a * b));
          default -> Optional.empty();
        };
    return values.map(all -> Tensor.ofLongs(shape, all.toArray()));
  }

  private static Optional<LongStream> gather(long[] data, long[] indices) {
    if (Arrays.stream(indices).anyMatch(i -> i < -data.length || i >= data.length)) {
      return Optional.empty();
    }
    return Optional.of(Arrays.stream(indices).map(i -> data[Math.floorMod(i, data.length)]));
  }

  private static LongStream combine(List<Tensor> in, Shape shape, LongBinaryOperator operator) {
    Tensor a = in.getFirst();
    Tensor b = in.getLast();
    return LongStream.range(0, shape.size())
        .map(
            i ->
                operator.applyAsLong(
                    a.getLong(i % a.shape().size()), b.getLong(i % b.shape().size())));
  }
}
