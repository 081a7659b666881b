package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.kernel.Hybrids;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.util.Parallel;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FallbackOnGpuTest extends OnGpu {
  private final Hybrids h = new Hybrids(3);
  private final Provider provider = new CudaProvider.Tuned();
  private final Notices notices = new Notices();

  @TempDir Path folder;

  private static void assertRuns(Plan plan, ModelCase test) {
    ModelCase.assertAgrees(
        test.name() + test.inputs(), plan.run(test.inputs()).asMap(), test.expected(), Style.FUSED);
  }

  @Test
  void aModelInPartsIsProfiledBuiltSavedAndOpened() throws IOException {
    ModelCase test = h.build("parts", h.dense(h.filter(h.dense(h.x))));
    Profile profile =
        provider.profile(Model.of(test.model()), test.inputs(), Progress.NONE).orElseThrow();
    assertThat(profile.entries()).extracting(Profile.Entry::op).contains("MatMul", "CPU part");

    Candidate candidate = provider.build(Request.untuned(test, notices));
    try (Plan plan = candidate.plan()) {
      assertThatThrownBy(() -> new ResidentCall(Gpu.get(), (DevicePlan) plan, test.inputs()))
          .isInstanceOf(UnsupportedModelException.class);
      assertRuns(plan, test);
    }
    assertThat(candidate.placements())
        .extracting(Placement::device)
        .startsWith(Device.CUDA)
        .contains(Device.CPU)
        .endsWith(Device.CUDA);
    assertThat(notices.heard).singleElement().asString().contains("1 of the model's 3 parts");

    candidate.save(folder);
    notices.heard.clear();
    try (Plan plan = provider.open(folder, notices)) {
      assertRuns(plan, test);
      assertRuns(plan, test.with(h.rows(19)));
      assertRuns(plan, test.with(Map.of(h.x, h.net.noise(1, -9, 6, Hybrids.WIDTH))));
    }
    assertThat(notices.heard).singleElement().asString().contains("on the CPU");
  }

  @Test
  void aPlanInPartsTakesDeviceTensorsFromSeveralThreads() {
    String skip = h.dense(h.net.op("Add", h.x, h.throughText(h.x)));
    String onCpu = h.throughText(h.dense(skip));
    ModelCase test = h.build("skip", h.net.op("Add", h.dense(onCpu), skip), onCpu);
    List<ModelCase> calls =
        new ArrayList<>(List.of(test, test.with(h.rows(300)), test.with(h.rows(1))));
    // Beyond FP16's range, so that each part is repeated.
    calls.add(test.with(Map.of(h.x, h.net.noise(1e6, 0, 6, Hybrids.WIDTH))));

    Candidate candidate = provider.build(Request.untuned(test, notices));
    try (DevicePlan plan = (DevicePlan) candidate.plan()) {
      assertThat(candidate.placements())
          .extracting(Placement::device)
          .contains(Device.CPU, Device.CUDA);
      Parallel.forEach(calls, call -> assertRunsBothWays(plan, call));
      assertThat(plan.deviceBytes()).isPositive();
    }
  }

  private static void assertRunsBothWays(DevicePlan plan, ModelCase call) {
    try (ResidentCall resident = new ResidentCall(Gpu.get(), plan, call.inputs())) {
      for (int round = 0; round < 3; round++) {
        assertRuns(plan, call);
        resident.enqueue(0);
        plan.synchronize(0);
        ModelCase.assertAgrees("device", resident.outputs(), call.expected(), Style.FUSED);
      }
    }
  }

  @Test
  void aModelWithNothingForTheGpuStillRuns() throws IOException {
    ModelCase test = h.build("none", h.foreign(h.x));
    Candidate candidate = provider.build(Request.untuned(test, notices));
    candidate.plan().close();
    candidate.save(folder);

    assertThat(candidate.placements()).extracting(Placement::device).containsOnly(Device.CPU);
    assertThat(notices.heard)
        .singleElement()
        .asString()
        .contains("all of the model runs on the CPU");
    try (Plan plan = provider.open(folder, Progress.NONE)) {
      assertRuns(plan, test);
    }
  }

  @Test
  void aCallThatOverridesAShapeFallsBack() {
    String shape = h.net.longs(-1, 16);
    ModelCase plain = h.build("override", h.net.op("Reshape", h.dense(h.x), shape));
    Graph graph = plain.model().graph();
    Graph overridable = graph.withInputs(List.of(h.x, shape), graph.initializers());
    ModelCase test =
        new ModelCase("override", plain.model().withGraph(overridable), plain.inputs());
    ModelCase overridden =
        test.with(Map.of(h.x, test.inputs().get(h.x), shape, graph.initializers().get(shape)));

    try (Plan plan = provider.build(Request.untuned(test, notices)).plan()) {
      assertThat(plan).isInstanceOf(DevicePlan.class);
      assertRuns(plan, test);
      assertThat(notices.heard).isEmpty();
      assertRuns(plan, overridden);
      assertRuns(plan, test);
    }
    assertThat(notices.heard).singleElement().asString().contains("Reshape");
  }
}
