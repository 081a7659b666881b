package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GeluRulesTest {
  private final Spelling w = Spelling.of(20);
  private final Sketch s = w.s();
  private final String x = s.input(s.uniform(-4, 4, 3, 8));

  @Test
  void everySpellingOfGeluBecomesOneNode() {
    for (int seed = 0; seed < 42; seed++) {
      Spelling any = Spelling.seeded(seed);
      Sketch k = any.s();
      String in = k.op(any.flip() ? "Mul" : "Add", k.input(k.uniform(-4, 4, 3, 8)), k.weights(8));
      boolean tanh = any.flip();
      Recognized found =
          Recognized.of(k, any.gated(in, tanh ? any.tanhGate(in, 0.044715) : any.erfGate(in)));
      assertThat(found.ops()).as("seed %s", seed).hasSize(2);
      assertThat(found.only("*Gelu").textAttribute("approximate", ""))
          .isEqualTo(tanh ? "tanh" : "none");
    }
  }

  @Test
  void theSingleOperatorKeepsItsForm() {
    String y = s.op("Gelu", Map.of("approximate", new Attribute.Text("tanh")), s.op("Gelu", x));
    assertThat(Recognized.of(s, y).all("*Gelu"))
        .extracting(node -> node.textAttribute("approximate", ""))
        .containsExactly("none", "tanh");
  }

  @Test
  void formulasThatOnlyResembleItStay() {
    String otherCubic = w.gated(x, w.tanhGate(x, 0.0447));
    String otherSlope = w.gated(x, s.op("Erf", w.scaled(x, 0.707)));
    String otherValue = w.gated(s.input(3, 8), w.erfGate(x));
    String gate = s.op("Mul", x, s.op("Add", w.erfGate(x), s.scalar(1)));
    String wider = s.op("Mul", gate, s.constant(Tensor.of(Shape.of(1, 1, 1), 0.5f)));
    assertThat(Recognized.of(s, otherCubic, otherSlope, otherValue, wider).ops())
        .doesNotContain("*Gelu");
  }

  @Test
  void aGateThatIsAnOutputSurvives() {
    String gate = w.erfGate(x);
    assertThat(Recognized.of(s, gate, w.gated(x, gate)).ops()).endsWith("Erf", "*Gelu");
  }
}
