package io.lathe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class OptimizerTest {
  private static final Map<String, Tensor> SAMPLE = Map.of("x", Tensor.of(Shape.of(2), 3, -4));

  /** A private provider, which is in fact the baseline under another name. */
  private record Own(String name) implements Provider {
    @Override
    public Device device() {
      return Device.CPU;
    }

    @Override
    public Precision precision() {
      return Precision.FP32;
    }

    @Override
    public Candidate build(BuildRequest request) {
      return new DefaultProvider().build(request);
    }

    @Override
    public Plan open(Path folder, Progress progress) throws IOException {
      return new DefaultProvider().open(folder, progress);
    }
  }

  @Test
  void aDecisionOwnsItsPlanAndStillSavesOnceClosed(@TempDir Path folder) {
    Optimizer optimizer = Optimizer.builder().device(Device.CPU).budget(Duration.ZERO).build();
    Decision decision = optimizer.optimize(negation(), Workload.of(SAMPLE));
    try (decision) {
      assertThat(decision.plan().signature()).isEqualTo(negation().signature());
      assertThat(answer(decision.plan())).containsExactly(-3, 4);
    }
    assertThatThrownBy(() -> answer(decision.plan())).isInstanceOf(IllegalStateException.class);
    decision.saveBundle(folder);
    try (Plan plan = Bundle.open(folder)) {
      assertThat(answer(plan)).containsExactly(-3, 4);
    }
  }

  @Test
  void anAddedProviderRacesWithTheInstalledOnes() {
    Optimizer optimizer =
        Optimizer.builder()
            .device(Device.CPU)
            .budget(Duration.ZERO)
            .provider(new Own("own"))
            .build();
    try (Decision decision = optimizer.optimize(negation(), Workload.seeded())) {
      assertThat(decision.toString())
          .containsPattern("ort-default +valid")
          .containsPattern("own +valid");
    }
  }

  @Test
  void aProviderCannotTakeAnothersName() {
    Optimizer optimizer = Optimizer.builder().provider(new Own("ort-default")).build();
    assertThatThrownBy(() -> optimizer.optimize(negation(), Workload.seeded()))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("two providers are named 'ort-default'");
  }

  private static Model negation() {
    GraphBuilder graph = new GraphBuilder(17);
    return Model.of(ShapeInference.infer(graph.build(graph.op("Neg", graph.input("x", 2)))));
  }

  private static float[] answer(Plan plan) {
    return plan.run(SAMPLE).asMap().firstEntry().getValue().toFloats();
  }
}
