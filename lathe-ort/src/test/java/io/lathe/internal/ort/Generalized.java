package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.Generalization;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** A model, and its recognised form with open sizes. */
record Generalized(OnnxModel original, OpenModel open) {
  static Generalized of(OnnxModel model, List<Map<String, Shape>> samples) {
    Generalization result = Sketch.REWRITER.generalize(model, samples);
    assertThat(result.refusal()).isEmpty();
    OpenModel open = Transformers.recognize(result.model().orElseThrow());
    assertThat(open.bind(samples.getLast())).as("a sample under %s", open.guards()).isPresent();
    return new Generalized(model, open);
  }

  List<String> ops() {
    return open.model().graph().nodes().stream().map(Node::op).toList();
  }

  /** Checks the results of a call that must bind, and the sizes that were foretold for them. */
  void assertAgrees(Map<String, Tensor> inputs) {
    OnnxModel fixed = open.fixed(OrtPlan.shapesOf(inputs));
    Map<String, Tensor> expected = Sketch.run(original, inputs);
    expected.forEach(
        (name, tensor) -> assertThat(fixed.graph().type(name)).contains(tensor.type()));
    Sketch.assertAgree(Sketch.run(Transformers.expand(fixed), inputs), expected);
  }
}
