package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.kernel.Crowd;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlicesOnGpuTest extends OnGpu {
  private final Net net = new Net(8);
  private final ModelCase first = network();
  private final ModelCase second = first.with(Map.of("in0", net.noise(1, 0, 12, 3, 201, 203)));
  private final Map<String, Shape> shapes = Schedule.shapes(first.inputs());

  /** A third of the batch is several transfers of odd sizes, and one output is tiny. */
  private ModelCase network() {
    String image = net.op("Relu", net.conv(net.input(12, 3, 201, 203), 16, 3, "strides=2,2"));
    return net.build(
        "large", image, net.linear(net.op("Flatten", net.op("GlobalMaxPool", image)), 5));
  }

  private static Runnable checkedCall(Plan plan, ModelCase test) {
    Map<String, Tensor> expected = test.expected();
    return () -> {
      try (Tensors outputs = plan.run(test.inputs())) {
        ModelCase.assertAgrees(test.name(), outputs.asMap(), expected, Style.FUSED);
      }
    };
  }

  @Test
  void slicedCallsTakeTurnsWithOthersUntilThePlanCloses() throws Exception {
    try (CudaPlan plan = plan(first, Style.FUSED, Map.of());
        CudaStream stream = new CudaStream(Gpu.get());
        ResidentCall resident = new ResidentCall(Gpu.get(), plan, second.inputs())) {
      List<Runnable> calls = List.of(checkedCall(plan, first), checkedCall(plan, second));
      for (int count : new int[] {12, 3}) {
        assertThat(plan.slice(shapes, Cut.all(count), Map.of())).hasSize(1);
        for (Runnable call : calls) {
          resident.enqueue(stream.handle());
          call.run();
          plan.runUnsliced(second.inputs()).close();
          call.run();
        }
      }
      stream.synchronize();
      ModelCase.assertAgrees("resident", resident.outputs(), second.expected(), Style.FUSED);
      Crowd.callUntilClosed(calls, 4, plan::close);
    }
  }

  @Test
  void aCallAgreesWithTheOracleWhereverItIsCut() {
    ModelCase one = SectionCases.network();
    Map<String, Tensor> noise = new HashMap<>(one.inputs());
    noise.replaceAll((_, input) -> net.noise(1, 0, input.shape().toArray()));
    Map<String, Shape> small = Schedule.shapes(noise);
    try (CudaPlan plan = plan(one, Style.FUSED, Map.of())) {
      List<Runnable> calls = List.of(checkedCall(plan, one), checkedCall(plan, one.with(noise)));
      List<Integer> sections = new ArrayList<>();
      for (Cut cut : SectionCases.cuts(2, plan.lowered(small).steps().size())) {
        sections.add(plan.slice(small, cut, Map.of()).size());
        calls.forEach(Runnable::run);
      }
      assertThat(sections).contains(1, 2, 3);
    }
  }

  @Test
  void aBundleSlicesAsItsCandidateDid(@TempDir Path folder) throws Exception {
    Provider provider = new CudaProvider.Tuned();
    Candidate candidate = provider.build(Request.untuned(first, Progress.NONE));
    int slices;
    try (SlicingPlan plan = (SlicingPlan) candidate.plan()) {
      slices = plan.slices(shapes);
      checkedCall(plan, second).run();
    }
    // Whether slices win is for the machine to say, but they must have come as far as being timed.
    assertThat(candidate.configuration().get("slices"))
        .startsWith(slices + " (")
        .contains("ms in one");
    candidate.save(folder);

    Notices notices = new Notices();
    try (SlicingPlan plan = (SlicingPlan) provider.open(folder, notices)) {
      assertThat(plan.slices(shapes)).isEqualTo(slices);
      checkedCall(plan, second).run();
    }
    assertThat(notices.heard).isEmpty();
  }
}
