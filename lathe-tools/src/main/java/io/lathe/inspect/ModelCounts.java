package io.lathe.inspect;

import ai.onnx.proto.OnnxMl.ModelProto;
import io.lathe.inspect.ModelSummary.Operator;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.inspect.NodeCosts;
import io.lathe.internal.inspect.TypedGraphs;
import io.lathe.internal.inspect.WeightSummary;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Counts a model's nodes, parameters and FLOPs. */
final class ModelCounts {
  private final Map<String, Operator> operators = new HashMap<>();
  private final Map<String, Long> parametersByType = new TreeMap<>();
  private long parameterBytes;

  private ModelCounts() {}

  static ModelSummary of(
      String name,
      Model model,
      Map<String, Shape> shapes,
      ModelSummary.@Nullable BundleFacts bundle,
      List<String> notes) {
    ModelCounts census = new ModelCounts();
    census.count(TypedGraphs.graph(model.onnx(), shapes), true);
    List<Operator> operators =
        census.operators.values().stream()
            .sorted(
                Comparator.comparingLong((Operator op) -> -op.flops())
                    .thenComparingInt(op -> -op.nodes())
                    .thenComparing(Operator::op))
            .toList();
    Map<String, Integer> opsets = new TreeMap<>();
    model
        .onnx()
        .opsets()
        .forEach((domain, v) -> opsets.put(domain.isEmpty() ? "ai.onnx" : domain, v));
    Map<String, List<Long>> sizes = new LinkedHashMap<>();
    shapes.forEach(
        (input, shape) -> sizes.put(input, LongStream.of(shape.toArray()).boxed().toList()));
    return new ModelSummary(
        name,
        producer(model.onnx()),
        model.onnx().irVersion(),
        Collections.unmodifiableMap(opsets),
        values(model.signature().inputs()),
        values(model.signature().outputs()),
        Collections.unmodifiableMap(sizes),
        operators.stream().mapToInt(Operator::nodes).sum(),
        operators.stream().mapToLong(Operator::parameters).sum(),
        census.parameterBytes,
        Collections.unmodifiableMap(census.parametersByType),
        operators.stream().mapToLong(Operator::flops).sum(),
        operators.stream().mapToInt(Operator::uncountedNodes).sum(),
        operators,
        bundle,
        List.copyOf(notes));
  }

  /** How often a body runs is not known, so only the main graph's FLOPs count. */
  private void count(Graph graph, boolean runsOnce) {
    WeightSummary weights = new WeightSummary(graph);
    for (Node node : graph.nodes()) {
      long parameters = 0;
      for (Tensor weight : weights.claim(node)) {
        long size = weight.shape().size();
        parameters += size;
        parameterBytes += weight.dataType().byteSize(size);
        parametersByType.merge(weight.dataType().toString(), size, Long::sum);
      }
      OptionalLong flops = runsOnce ? NodeCosts.flops(node, graph) : OptionalLong.empty();
      String op = node.domain().isEmpty() ? node.op() : node.domain() + "." + node.op();
      operators.merge(
          op,
          new Operator(op, 1, parameters, flops.orElse(0), flops.isEmpty() ? 1 : 0),
          ModelCounts::sum);
      Subgraphs.of(node).forEach(body -> count(body, false));
    }
  }

  private static Operator sum(Operator a, Operator b) {
    return new Operator(
        a.op(),
        a.nodes() + b.nodes(),
        a.parameters() + b.parameters(),
        a.flops() + b.flops(),
        a.uncountedNodes() + b.uncountedNodes());
  }

  private static List<ModelSummary.Value> values(List<Port> ports) {
    return ports.stream()
        .map(port -> new ModelSummary.Value(port.name(), port.type().toString(), port.optional()))
        .toList();
  }

  private static String producer(OnnxModel model) {
    ModelProto rest = model.rest().parse(ModelProto.parser());
    return (rest.getProducerName() + " " + rest.getProducerVersion()).strip();
  }
}
