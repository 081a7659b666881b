package io.lathe.internal.cuda.tune;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.OnGpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation.Convolution;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Trial;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TrialBenchTest extends OnGpu {
  @Test
  void aWrongOrIdleVariantGetsNoTime() {
    Backend backend = Backend.of(Style.FUSED, Map.of());
    Convolution conv =
        (Convolution)
            Cases.named("3x3 with residual").lower(Style.FUSED).steps().get(1).operation();
    Convolution noEpilogue =
        new Convolution(
            conv.input(),
            conv.inputShape(),
            conv.filter(),
            1,
            conv.geometry(),
            conv.storage(),
            Formula.RESULT,
            conv.output());
    List<Variant> right = Families.DIRECT_CONV.variants(conv, backend.catalog().target());
    Variant wrong =
        Families.DIRECT_CONV.variants(noEpilogue, backend.catalog().target()).getFirst();

    try (Modules modules = backend.newModules();
        TrialBench bench = new TrialBench(backend)) {
      List<Trial> trials =
          bench.run(
              conv,
              Stream.of(
                      right.get(0),
                      right.get(1),
                      Families.DIRECT_CONV.variant("idle", "", List::of),
                      wrong)
                  .map(v -> Implementation.of(v, modules))
                  .toList());

      assertThat(trials.subList(0, 2)).allSatisfy(trial -> assertThat(trial.micros()).isPositive());
      assertThat(trials.subList(2, 4))
          .allSatisfy(trial -> assertThat(trial.problem()).contains("differs"));
    }
  }
}
