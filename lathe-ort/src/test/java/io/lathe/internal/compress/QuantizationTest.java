package io.lathe.internal.compress;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Reference;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class QuantizationTest {
  private static double error(OnnxModel original, OnnxModel changed, Map<String, Tensor> call) {
    try (Plan reference = Reference.open(Model.of(original));
        Tensors wanted = reference.run(call);
        Fallback optimized = new Fallback(Model.of(changed))) {
      String name = original.graph().outputs().getFirst();
      float[] want = wanted.get(name).toFloats();
      float[] got = Tensors.of(optimized.run(call)).get(name).toFloats();
      double errors = 0;
      double squares = 0;
      for (int i = 0; i < want.length; i++) {
        errors += Math.pow(got[i] - want[i], 2);
        squares += Math.pow(want[i], 2);
      }
      return Math.sqrt(errors / squares);
    }
  }

  @Test
  void eachMethodIsCloseAndExactWithAllLayersWide() {
    for (int opset : new int[] {11, 17}) {
      for (Scheme.Method method : Scheme.Method.values()) {
        Networks networks = new Networks(opset);
        OnnxModel model = networks.cnn();
        Quantization ready =
            Scheme.of(method).prepare(model, networks.calls(16, 1, 4, 8, 8), Progress.NONE);
        Map<String, Tensor> call = networks.calls(1, 1, 4, 8, 8).getFirst();
        assertThat(ready.layers()).hasSize(method == Scheme.Method.DYNAMIC ? 2 : 6);
        assertThat(error(model, ready.build(Set.of()), call))
            .as("%s in opset %s", method, opset)
            .isBetween(1e-4, method == Scheme.Method.WEIGHTS_INT4 ? 0.2 : 0.05);
        assertThat(ready.build(Set.copyOf(ready.layers())).graph().nodes())
            .isEqualTo(model.graph().nodes());
      }
    }
  }
}
