package io.lathe.internal.cuda.tune;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.OnGpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.WholePlanTrial;
import io.lathe.internal.kernel.device.WholePlans;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.tune.TrialBench;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CudaBenchTest extends OnGpu {
  private static final String TEMPLATE =
      """
      // @matches convolution
      // @knob FAULT 0..5
      // @grid ceil_div(K, 8), ceil_div(ROWS, 16)
      // @threads 8, 16
      // @scratch unused[8]
      // @counters calls[1]
      extern "C" __global__ void product(const Io io) {
        const int k = blockIdx.x * 8 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
        if (FAULT == 1 || k >= K || row >= ROWS) return;
        float sum = 0;
        for (int c = 0; c < C; c++) sum += io.input(row, c) * io.filter(k, c);
        if (FAULT == 2) sum *= 1.01f;
        if (FAULT == 4 && k + row == 0 && io.calls[0]++ > 0) sum = 1000;
        io.store(io.epilogue(sum, row, k), row, k);
        if (FAULT == 3 && k + row == 0) io.store(1.0f, ROWS + 2, 0);
      }
      """;

  @Test
  void aVariantThatIsWrongInAnyWayGetsNoTimeAndHarmsNoOther() {
    Net net = new Net(1);
    ModelCase test = net.build("product", net.linear(net.input(37, 40), 24));
    Task task = Task.of(List.of(test.lower(Style.FUSED))).getFirst();
    Backend backend =
        Backend.of(Style.FUSED, Map.of(), List.of(Template.parse("faulty.cu", TEMPLATE, false)));
    Map<String, Trial> trials = new LinkedHashMap<>();

    try (CudaBench bench = new CudaBench(backend)) {
      Problem problem = bench.problem(task, 1, backend.catalog().candidates(task.operation()));
      bench.run(
          problem.choices().stream()
              .filter(choice -> Template.isUsers(choice.id()))
              .map(choice -> new TrialBench.Attempt(problem, choice))
              .toList(),
          new TrialBench.Observer() {
            @Override
            public boolean isOver() {
              return false;
            }

            @Override
            public void starting(TrialBench.Attempt attempt) {}

            @Override
            public void finished(TrialBench.Attempt attempt, Trial trial) {
              trials.put(trial.variant().replace("user:faulty FAULT=", ""), trial);
            }
          });
    }

    assertThat(trials.get("0").micros()).as("%s", trials).isPositive();
    assertThat(trials.get("1").problem()).contains("differs", "largest");
    assertThat(trials.get("2").problem()).contains("differs", "relative L2");
    assertThat(trials.get("3").problem()).contains("outside its output");
    assertThat(trials.get("4").problem()).contains("later call");
    assertThat(trials.get("5").micros()).as("%s", trials).isPositive();
  }

  @Test
  void theWholePlanPrefersTensorCoresToAThreadForEachOutput() {
    Net net = new Net(1);
    Schedule schedule =
        net.build("product", net.linear(net.input(1024, 1024), 1024)).lower(Style.FUSED);
    String key = Task.of(List.of(schedule)).getFirst().key();
    Backend backend = Backend.of(Style.FUSED, Map.of());
    Map<String, String> slow = Map.of(key, "direct_conv lanes=1");
    Operation product = schedule.steps().getFirst().operation();
    Map<String, String> fast = Map.of(key, backend.catalog().candidates(product).getFirst().id());

    try (WholePlans<?> plans = new CudaDevice(backend).wholePlans(schedule);
        WholePlanTrial<?> plan =
            new WholePlanTrial<>(plans, WholePlanTrial.Rule.CLEARLY_FASTER, slow)) {
      assertThat(plan.adopts(fast)).isTrue();
      assertThat(plan.adopts(slow)).isFalse();
    }
  }
}
