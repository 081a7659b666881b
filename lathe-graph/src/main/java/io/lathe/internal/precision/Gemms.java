package io.lathe.internal.precision;

import static io.lathe.tensor.DataType.FLOAT32;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Spells Gemm out, since ONNX Runtime's CPU sums an FP16 Gemm in FP16. Over VGG's 25,088 terms that
 * costs 2% of the result, where its MatMul loses 0.04%.
 *
 * <pre>
 * Gemm[alpha, beta, transB](a, w, c)   →   alpha * MatMul(a, wᵀ) + beta * c
 * </pre>
 */
final class Gemms {
  private final Graph graph;
  private final Names names;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, Tensor> initializers;
  private final Map<String, TensorType> types;
  private final Map<String, String> transposes = new HashMap<>();

  private Gemms(Graph graph) {
    this.graph = graph;
    this.names = new Names(graph);
    this.initializers = new LinkedHashMap<>(graph.initializers());
    this.types = new LinkedHashMap<>(graph.types());
  }

  static OnnxModel split(OnnxModel model, Predicate<Node> chosen) {
    return model.withGraph(new Gemms(model.graph()).split(chosen));
  }

  private Graph split(Predicate<Node> chosen) {
    for (Node node : graph.nodes()) {
      if (node.is("Gemm") && chosen.test(node)) {
        spellOut(node);
      } else {
        nodes.add(node);
      }
    }
    Set<String> needed = new HashSet<>(graph.inputs());
    needed.addAll(graph.outputs());
    nodes.forEach(node -> needed.addAll(Subgraphs.reads(node)));
    transposes.keySet().stream().filter(v -> !needed.contains(v)).forEach(initializers::remove);
    return graph.withNodes(nodes).withInputs(graph.inputs(), initializers).withTypes(types);
  }

  private void spellOut(Node gemm) {
    String a = gemm.intAttribute("transA", 0) == 0 ? gemm.input(0) : transposed(gemm.input(0));
    String b = gemm.intAttribute("transB", 0) == 0 ? gemm.input(1) : transposed(gemm.input(1));
    String product = scaled(add("MatMul", gemm.name(), a, b), gemm.floatAttribute("alpha", 1));
    float beta = gemm.floatAttribute("beta", 1);
    if (gemm.hasInput(2) && beta != 0) {
      add("Add", gemm.name(), product, scaled(gemm.input(2), beta));
    }
    Node last = nodes.removeLast();
    types.remove(last.output());
    nodes.add(new Node(gemm.name(), "", last.op(), last.inputs(), gemm.outputs(), Map.of()));
  }

  private String transposed(String matrix) {
    return transposes.computeIfAbsent(
        matrix,
        _ ->
            graph
                .constant(matrix)
                .filter(weight -> weight.shape().rank() == 2)
                .map(weight -> constant(matrix + "_transposed", transpose(weight)))
                .orElseGet(() -> add("Transpose", matrix, matrix)));
  }

  private String scaled(String value, float factor) {
    return factor == 1
        ? value
        : add("Mul", value, value, constant(value + "_factor", Tensor.of(Shape.of(), factor)));
  }

  private String constant(String stem, Tensor value) {
    String name = names.fresh(stem);
    initializers.put(name, value);
    return name;
  }

  private String add(String op, String stem, String... operands) {
    String name = names.fresh(stem + "_" + op);
    nodes.add(new Node(name, "", op, List.of(operands), List.of(name), Map.of()));
    types.put(name, new TensorType(FLOAT32, Optional.empty()));
    return name;
  }

  private static Tensor transpose(Tensor matrix) {
    long rows = matrix.shape().dim(0);
    long columns = matrix.shape().dim(1);
    Tensor result = Tensor.zeros(FLOAT32, Shape.of(columns, rows));
    for (long row = 0; row < rows; row++) {
      for (long column = 0; column < columns; column++) {
        float value = (float) matrix.getDouble(row * columns + column);
        result.data().setAtIndex(JAVA_FLOAT, column * rows + row, value);
      }
    }
    return result;
  }
}
