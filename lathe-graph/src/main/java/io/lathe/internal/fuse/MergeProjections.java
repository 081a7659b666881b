package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Makes one product of those that apply constant weights to the same value. An instance serves one
 * model.
 *
 * <pre>
 * q = x·Wq + bq; k = x·Wk; v = x·Wv + bv   →   q, k, v = Split(x·[Wq Wk Wv] + [bq 0 bv])
 * </pre>
 */
final class MergeProjections implements Rule {
  /** Bounds the search for siblings, which each reader of a value makes. */
  private static final int MAX_READERS = 256;

  /** Layers that share their weights, as ALBERT's do, go on sharing them. */
  private final Map<List<String>, String> joined = new HashMap<>();

  @Override
  public String name() {
    return "merge-projections";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Projection first = Projection.of(node, graph).orElse(null);
    if (first == null || graph.useCount(node.input(0)) > MAX_READERS) {
      return Outcome.NO_MATCH;
    }
    List<Projection> all =
        graph.readers(node.input(0)).stream()
            .flatMap(reader -> Projection.of(reader, graph).stream())
            .filter(first::isSiblingOf)
            .toList();
    // Split counts axes from the end only since opset 11.
    int axis = graph.dims(node.input(0)).map(dims -> dims.size() - 1).orElse(-1);
    if (all.size() < 2 || (axis < 0 && graph.opset() < 11)) {
      return Outcome.NO_MATCH;
    }
    String weights =
        joined.computeIfAbsent(
            all.stream().map(each -> first.columnAxis() + each.product().input(1)).toList(),
            _ ->
                graph.addConstant(
                    node.name() + "/weights",
                    concat(all.stream().map(Projection::weights).toList(), first.columnAxis())));
    List<String> operands = new ArrayList<>(List.of(node.input(0), weights));
    String result = graph.freshName(node.name() + "/merged");
    List<Node> nodes = new ArrayList<>();
    Optional<String> bias = bias(all).map(b -> graph.addConstant(node.name() + "/bias", b));
    if (node.is("Gemm")) {
      bias.ifPresent(operands::add);
    }
    nodes.add(node.withInputs(operands).withOutputs(List.of(result)));
    if (node.is("MatMul") && bias.isPresent()) {
      String sum = graph.freshName(node.name() + "/Add");
      nodes.add(new Node(sum, "", "Add", List.of(result, bias.get()), List.of(sum), Map.of()));
    }
    nodes.add(split(nodes.getLast().output(), axis, all, graph));
    all.stream()
        .flatMap(each -> each.nodes().stream())
        .filter(other -> !other.name().equals(node.name()))
        .forEach(graph::remove);
    graph.replace(node, nodes);
    return Outcome.APPLIED;
  }

  private static Node split(String whole, int axis, List<Projection> parts, GraphEditor graph) {
    String name = graph.freshName(parts.getFirst().product().name() + "/Split");
    long[] sizes = parts.stream().mapToLong(Projection::columns).toArray();
    List<String> outputs = parts.stream().map(Projection::output).toList();
    Node split =
        new Node(
            name, "", "Split", List.of(whole), outputs, Map.of("axis", new Attribute.Int(axis)));
    if (graph.opset() < 13) {
      return split.withAttribute("split", Attribute.ints(sizes));
    }
    Tensor list = Tensor.ofLongs(Shape.of(sizes.length), sizes);
    return split.withInputs(List.of(whole, graph.addConstant(name + "/sizes", list)));
  }

  private static Optional<Tensor> bias(List<Projection> all) {
    if (all.stream().allMatch(each -> each.bias() == null)) {
      return Optional.empty();
    }
    List<Tensor> parts = new ArrayList<>();
    for (Projection each : all) {
      Tensor bias = each.bias();
      parts.add(
          bias != null ? bias : Tensor.zeros(each.weights().dataType(), Shape.of(each.columns())));
    }
    return Optional.of(concat(parts, 0));
  }

  /** Joins vectors or matrices. */
  private static Tensor concat(List<Tensor> parts, int axis) {
    long[] dims = parts.getFirst().shape().toArray();
    dims[axis] = parts.stream().mapToLong(part -> part.shape().dim(axis)).sum();
    Tensor whole = Tensor.zeros(parts.getFirst().dataType(), Shape.of(dims));
    long rows = axis == 0 ? 1 : dims[0];
    long offset = 0;
    for (long row = 0; row < rows; row++) {
      for (Tensor part : parts) {
        long bytes = part.data().byteSize() / rows;
        MemorySegment.copy(part.data(), row * bytes, whole.data(), offset, bytes);
        offset += bytes;
      }
    }
    return whole;
  }
}
