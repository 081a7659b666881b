package io.lathe.internal.cuda.trace;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.trace.Timeline;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GpuStepsTest {
  private static List<Timeline.Step> describe(List<Step> steps) {
    return GpuSteps.describe(
        steps,
        Collections.nCopies(steps.size(), "variant"),
        steps.stream()
            .map(Step::operation)
            .map(
                op ->
                    List.<Launch>of(
                        () -> Stream.concat(op.inputs().stream(), op.outputs().stream()).toList()))
            .toList());
  }

  @Test
  void aMergedStepHasTheArithmeticOfItsPartsAndSparesTheTensorBetweenThem() {
    Net n = new Net(1);
    String x = n.conv(n.input(2, 8, 12, 12), 24, 1);
    Schedule schedule =
        n.build("block", n.conv(n.depthwise(n.conv(x, 96, 1), 3, ""), 24, 1)).lower(Style.FUSED);
    List<Timeline.Step> all = describe(schedule.steps());
    assertThat(all.getFirst().bytes())
        .isEqualTo(4L * 2 * 8 * 12 * 12)
        .isEqualTo(all.getFirst().liveBytes());
    assertThat(all.getLast().bytes())
        .isEqualTo(4L * 2 * 24 * 12 * 12)
        .isEqualTo(all.getLast().liveBytes());

    Catalog catalog =
        CudaFamilies.catalog(
            Style.FUSED, new Target(90, 132, 232448), (_, compile) -> compile.get(), List.of());
    assertThat(catalog.merges(schedule).all())
        .isNotEmpty()
        .allSatisfy(
            merge -> {
              List<Operation> parts = ((Merged) merge.step().operation()).parts();
              List<Timeline.Step> apart =
                  describe(parts.stream().map(part -> new Step(part, List.of())).toList())
                      .subList(1, parts.size() + 1);
              Timeline.Step merged = describe(List.of(merge.step())).get(1);
              assertThat(merged.flops())
                  .isEqualTo(apart.stream().mapToLong(Timeline.Step::flops).sum());
              assertThat(apart.stream().mapToLong(Timeline.Step::bytes).sum() - merged.bytes())
                  .isEqualTo((parts.size() - 1) * 2L * (2L * 2 * 96 * 12 * 12));
            });
  }
}
