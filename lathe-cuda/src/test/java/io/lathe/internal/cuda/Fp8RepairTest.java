package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.compress.HeldOutCalls;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three products, of which the middle one's operand is beyond E4M3 on a held-out call alone. */
class Fp8RepairTest {
  private static final int WIDTH = 128;

  private final ModelCase test = layers(Set.of());
  private final Model model = Model.of(test.model());
  private final Frontend frontend = new Frontend(Style.FP8, false);
  private final Map<String, String> products =
      frontend.plan(model, List.of(test.inputs())).fp8Products();
  private final List<String> weights = List.copyOf(products.keySet());
  private final Map<String, Tensor> loud = call(3, 12);

  /** Rounds the left operands of the layers with these numbers. */
  private static ModelCase layers(Set<Integer> rounded) {
    Net n = new Net(1, 21);
    List<Dim> dims = List.of(new Dim.Symbol("rows"), new Dim.Fixed(WIDTH));
    String x =
        n.op("Neg", n.input(n.noise(1, 0, 1024, WIDTH), TensorType.of(DataType.FLOAT32, dims)));
    double[] gains = {50, 0.02, 1};
    for (int i = 0; i < gains.length; i++) {
      String weight = n.weight(gains[i] / Math.sqrt(WIDTH), WIDTH, WIDTH);
      String zero = n.constant(Tensor.zeros(DataType.FLOAT8E4M3FN, Shape.of()));
      String one = n.scalar(1);
      // Either way there are two nodes, so that the outputs have one name.
      x =
          rounded.contains(i)
              ? n.op("DequantizeLinear", n.op("QuantizeLinear", x, one, zero), one, zero)
              : n.op("Neg", n.op("Neg", x));
      x = n.op("Abs", n.op("MatMul", x, weight));
    }
    return n.build("layers", x);
  }

  private static Map<String, Tensor> call(int rows, double size) {
    return Map.of("in0", new Net(5).noise(size, 0, rows, WIDTH));
  }

  private BuildRequest request(double maxError, Map<String, Tensor> heldOut) {
    return new BuildInputs(
        model,
        model,
        List.of(test.inputs()),
        new Profile("", List.of()),
        Duration.ZERO,
        Progress.NONE,
        Tuning.DEFAULT,
        new Allowance(maxError, 0, List.of(), List.of(call(2, 1), call(4, 1), heldOut)));
  }

  private Fp8Repair.Outcome simulated(double maxError, Map<String, Tensor> heldOut) {
    return new Fp8Repair(request(maxError, heldOut), products, this::simulation).run();
  }

  /** Rounds just what lowering narrows in a call of three rows. */
  private Plan simulation(Fp8Scope scope) {
    Set<String> narrow = frontend.with(scope).plan(model, List.of(loud)).fp8Products().keySet();
    Set<Integer> layers = narrow.stream().map(weights::indexOf).collect(Collectors.toSet());
    return Reference.open(Model.of(layers(layers).model()));
  }

  @Test
  void nothingStaysWideWhereTheLimitHolds() {
    Fp8Repair.Outcome outcome = simulated(0.1, call(3, 1));

    assertThat(outcome.scope()).isEqualTo(Fp8Scope.LARGE.only(Set.copyOf(weights)));
    assertThat(outcome.facts()).containsEntry("quantized", "3 of 3 large products (FP8)");
  }

  @Test
  void theProductThatASmallHeldOutCallOverflowsStaysWide() {
    Fp8Repair.Outcome outcome = simulated(0.1, loud);

    assertThat(outcome.facts()).containsEntry("kept in FP16", products.get(weights.get(1)));
    assertThat(frontend.with(outcome.scope()).plan(model, List.of(test.inputs())).fp8Products())
        .containsOnlyKeys(weights.get(0), weights.get(2));
    assertThat(frontend.with(outcome.scope()).plan(model, List.of(loud)).fp8Products()).isEmpty();
  }

  @Test
  void aLimitThatNoProductMeetsIsRefused() {
    assertThatThrownBy(() -> simulated(1e-4, loud))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContaining("not one product");
  }

  @Test
  @Tag("gpu")
  void aRepairedPlanIsSavedWithItsWideProduct(@TempDir Path folder) throws Exception {
    OnGpu.assumeAGpu();
    assumeTrue(Gpu.get().capability() == 90, "the kernel is for sm_90");
    HeldOutCalls judge = HeldOutCalls.of(model, List.of(call(1024, 12)), Progress.NONE);
    Candidate built = new CudaProvider.Fp8().build(request(0.1, loud));
    try (Plan plan = built.plan()) {
      built.save(folder);
      assertThat(built.configuration()).containsEntry("kept in FP16", products.get(weights.get(1)));
      assertThat(judge.compare(plan, _ -> {}).error()).isBetween(0.005, 0.1);
    }
    try (Plan plan = new CudaProvider.Fp8().open(folder, Progress.NONE)) {
      assertThat(judge.compare(plan, _ -> {}).error()).isBetween(0.005, 0.1);
    }
  }
}
