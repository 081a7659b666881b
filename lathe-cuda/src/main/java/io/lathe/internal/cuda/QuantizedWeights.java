package io.lathe.internal.cuda;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.rewrite.ConstantEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Turns the weights of a model that arrives quantized back into constants. The portable rewrites
 * leave that alone, as CPU runtimes find their integer layers by it.
 */
final class QuantizedWeights {
  private QuantizedWeights() {}

  static OnnxModel expand(OnnxModel model, ConstantEvaluator evaluator) {
    Graph graph = model.graph();
    List<Node> folded =
        graph.nodes().stream()
            .filter(node -> node.is("DequantizeLinear") && !graph.outputs().contains(node.output()))
            .filter(node -> operands(node).allMatch(value -> graph.constant(value).isPresent()))
            .toList();
    if (folded.isEmpty()) {
      return model;
    }
    Map<String, Tensor> operands = new HashMap<>();
    folded.stream()
        .flatMap(QuantizedWeights::operands)
        .forEach(value -> operands.put(value, graph.constant(value).orElseThrow()));
    List<String> results = folded.stream().map(Node::output).toList();
    Graph alone = new Graph(graph.name(), List.of(), results, folded, operands, Map.of(), Map.of());
    Map<String, Tensor> constants = new LinkedHashMap<>(graph.initializers());
    constants.putAll(evaluator.evaluate(ShapeInference.infer(model.withGraph(alone))));
    Set<Node> gone = Set.copyOf(folded);
    List<Node> rest = graph.nodes().stream().filter(node -> !gone.contains(node)).toList();
    Graph expanded = graph.withNodes(rest).withInputs(graph.inputs(), constants);
    // This drops the quantized constants, which nothing reads any more.
    return Rewriter.apply(model.withGraph(expanded), List.of(), true).model();
  }

  private static Stream<String> operands(Node node) {
    return node.inputs().stream().filter(value -> !value.isEmpty());
  }
}
