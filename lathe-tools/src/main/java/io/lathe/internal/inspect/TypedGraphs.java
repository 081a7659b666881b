package io.lathe.internal.inspect;

import static java.util.stream.Collectors.joining;

import io.lathe.error.LatheException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;

/** A graph as it is written, with the shapes that its values have in one call. */
public final class TypedGraphs {
  private TypedGraphs() {}

  /** Inputs that are not in the map keep the types that the model gives them. */
  public static Graph graph(OnnxModel model, Map<String, Shape> shapes) {
    Graph graph = model.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    shapes.forEach(
        (name, shape) ->
            types.computeIfPresent(name, (_, type) -> TensorType.of(type.dataType(), shape)));
    Graph inferred = ShapeInference.infer(model.withGraph(graph.withTypes(types))).graph();
    boolean complete =
        inferred.nodes().stream()
            .allMatch(node -> inferred.type(node.output()).flatMap(TensorType::shape).isPresent());
    if (complete) {
      return inferred;
    }
    // Some shapes follow only once the arithmetic that computes them has been run.
    try {
      Graph folded = new Rewriter(new OrtEvaluator()).fixShapes(model, shapes).model().graph();
      Map<String, TensorType> more = new LinkedHashMap<>(inferred.types());
      more.replaceAll((v, type) -> folded.type(v).filter(t -> t.shape().isPresent()).orElse(type));
      return inferred.withTypes(more);
    } catch (LatheException _) {
      return inferred;
    }
  }

  /** Returns shapes as {@code --shape} takes them. */
  public static String describe(Map<String, Shape> shapes) {
    return shapes.entrySet().stream()
        .map(
            each ->
                LongStream.of(each.getValue().toArray())
                    .mapToObj(Long::toString)
                    .collect(joining("x", each.getKey() + "=", "")))
        .collect(joining(", "));
  }
}
