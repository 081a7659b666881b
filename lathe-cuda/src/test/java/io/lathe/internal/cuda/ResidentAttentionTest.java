package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Attention;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Blocks that take several items, which on a real GPU only large batches have. */
@Tag("gxx")
class ResidentAttentionTest {
  private static final Target TINY = new Target(90, 1, 232448);

  private static Variant resident(List<Variant> variants, Random random) {
    List<Variant> staying =
        variants.stream().filter(v -> v.id().matches(".*resident=[1-9]")).toList();
    return staying.isEmpty() ? variants.getFirst() : staying.get(random.nextInt(staying.size()));
  }

  @Test
  void agreeWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    Random random = new Random(1);
    List<ModelCase> cases = new ArrayList<>();
    List<Emulator.Job> jobs = new ArrayList<>();
    for (ModelCase test : Cases.all()) {
      Schedule schedule = test.lower(Style.FUSED);
      if (schedule.steps().stream().anyMatch(step -> step.operation() instanceof Attention)) {
        List<Kernel> kernels =
            OwnKernels.of(schedule, TINY, variants -> resident(variants, random));
        if (kernels.stream().anyMatch(k -> k.source().matches("(?s).*int RESIDENT = [1-9].*"))) {
          cases.add(test);
          jobs.add(new Emulator.Job(test.inputs(), kernels, schedule.outputs()));
        }
      }
    }

    List<Map<String, Tensor>> results = Emulator.run(jobs, folder);

    assertThat(cases).hasSizeGreaterThan(1);
    for (int i = 0; i < cases.size(); i++) {
      ModelCase.assertAgrees(
          cases.get(i).name(), results.get(i), cases.get(i).expected(), Style.FUSED);
    }
  }
}
