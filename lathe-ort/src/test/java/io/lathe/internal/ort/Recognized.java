package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** A recognised model, both of whose ways back to ONNX Runtime have agreed with the oracle. */
record Recognized(Graph graph) {
  static Recognized of(Sketch sketch, String... outputs) {
    return of(sketch.build(outputs), sketch.samples());
  }

  static Recognized of(OnnxModel model, Map<String, Tensor> inputs) {
    OnnxModel merged = Transformers.mergeProjections(Sketch.REWRITER.rewrite(model).model());
    OnnxModel fused = specialize(merged, OrtPlan.shapesOf(inputs));
    Graph graph = fused.graph();
    assertThat(graph.nodes().stream().flatMap(node -> node.outputs().stream()))
        .allMatch(value -> value.isEmpty() || graph.type(value).orElseThrow().shape().isPresent());

    Map<String, Tensor> expected = Sketch.run(model, inputs);
    OnnxModel expanded = Transformers.expand(fused);
    assertThat(expanded.opsets()).isEqualTo(model.opsets());
    Sketch.assertAgree(Sketch.run(expanded, inputs), expected);
    Model forOrt = Model.of(Transformers.forOnnxRuntime(fused));
    try (Runner runner = new Runner(forOrt, SessionSettings.REWRITTEN.withThreads(1))) {
      Sketch.assertAgree(runner.run(inputs), expected);
    }
    return new Recognized(graph);
  }

  static OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    return Transformers.recognize(Sketch.REWRITER.specialize(model, shapes).model());
  }

  /** Returns each node's operator, with a star before those that are fused. */
  List<String> ops() {
    return graph.nodes().stream().map(Recognized::label).toList();
  }

  List<Node> all(String op) {
    return graph.nodes().stream().filter(node -> label(node).equals(op)).toList();
  }

  Node only(String op) {
    assertThat(ops()).containsOnlyOnce(op);
    return all(op).getFirst();
  }

  Shape shape(String value) {
    return graph.type(value).orElseThrow().shape().orElseThrow();
  }

  private static String label(Node node) {
    return (node.domain().equals(Transformers.DOMAIN) ? "*" : "") + node.op();
  }
}
