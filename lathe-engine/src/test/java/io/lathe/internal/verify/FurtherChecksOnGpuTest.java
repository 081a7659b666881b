package io.lathe.internal.verify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Our own GPU plans are right, so neither check may reject them. */
@Tag("gpu")
class FurtherChecksOnGpuTest {
  private final List<Provider> providers =
      List.of(new CudaProvider.Plain(), new CudaProvider.Half(), new CudaProvider.Tuned());

  @BeforeEach
  void needsAGpu() {
    try {
      providers.getFirst().checkAvailable();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
  }

  private static Plan build(Provider provider, Model model, Map<String, Tensor> sample) {
    Model rewritten = Model.of(new Rewriter(new OrtEvaluator()).rewrite(model.onnx()).model());
    Profile none = new Profile("none", List.of());
    return provider
        .build(
            new BuildInputs(model, rewritten, List.of(sample), none, Duration.ZERO, Progress.NONE))
        .plan();
  }

  @Test
  void onInputsUnlikeTheSample() {
    Model model = DemoModel.create();
    UnlikeInputs inputs = UnlikeInputs.of(model, LeewayTest.answers(model));
    UnlikeCheck check = new UnlikeCheck(model, inputs, UnaryOperator.identity());
    for (Provider provider : providers) {
      try (Plan plan = build(provider, model, inputs.source().probes().getFirst().inputs())) {
        var claim = new UnlikeCheck.Claim(provider.precision(), provider.hasFullRange(), true);
        UnlikeCheck.Outcome outcome = check.run(plan, claim, Tolerance.DEFAULT);

        assertThat(outcome.fault().map(check::describe)).as(provider.name()).isEmpty();
        assertThat(outcome.passed()).as(provider.name()).contains(Kind.SIGNS, Kind.HUGE);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void betweenQuantizers(LeewayTest.Form form) {
    Model model = LeewayTest.network(form, LeewayTest.Change.NONE);
    QuantizerCuts cuts =
        new QuantizerCuts(model, LeewayTest.answers(model).getFirst().probes().getFirst());
    for (Provider provider : providers) {
      try (Plan plan = build(provider, cuts.model(), cuts.inputs())) {
        assertThat(cuts.fault(plan, provider.precision(), 0)).as(provider.name()).isEmpty();
      }
    }
  }
}
