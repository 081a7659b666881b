package io.lathe.internal.decompose;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rule;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Replaces a node by its operator's body, if the sizes of its operands are known. */
record Decompose(boolean takesLate) implements Rule {
  static final Decompose FIRST = new Decompose(false);
  static final Decompose SECOND = new Decompose(true);

  /** The recognizers adopt most nodes of these, or their bodies look at the nodes around them. */
  private static final Set<String> LATE =
      Set.of(
          "Attention",
          "InstanceNormalization",
          "LayerNormalization",
          "RMSNormalization",
          "SimplifiedLayerNormalization",
          "com.microsoft.SkipLayerNormalization",
          "com.microsoft.SkipSimplifiedLayerNormalization");

  /** Whether the second round has anything to do. */
  static boolean isCalledFor(OnnxModel model) {
    return model.graph().nodes().stream().map(Bodies::name).anyMatch(LATE::contains);
  }

  @Override
  public String name() {
    return "decompose";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    Optional<Consumer<Body>> definition = Bodies.of(node);
    if (definition.isEmpty() || (!takesLate && LATE.contains(Bodies.name(node)))) {
      return Outcome.NO_MATCH;
    }
    try {
      Body body = new Body(node, graph);
      definition.get().accept(body);
      return body.finish();
    } catch (Body.Unfit _) {
      return Outcome.NO_MATCH;
    }
  }
}
