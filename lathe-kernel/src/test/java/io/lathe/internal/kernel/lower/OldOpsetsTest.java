package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;
import org.junit.jupiter.api.Test;

class OldOpsetsTest {
  /** Opsets 7 and 8 allow a BatchNormalization whose parameters have the shape of a sample. */
  @Test
  void statisticsPerActivationAreLeftToTheCpu() {
    GraphBuilder graph = new GraphBuilder(8);
    String p = graph.constant(Tensor.of(Shape.of(2, 2), 1, 2, 3, 4));
    String y =
        graph.op(
            "BatchNormalization",
            Map.of("spatial", new Attribute.Int(0)),
            graph.input("x", 1, 2, 2),
            p,
            p,
            p,
            p);
    assertThat(new Support(ShapeInference.infer(graph.build(y))).refusals().values())
        .singleElement()
        .asString()
        .contains("spatial = 0");
  }
}
