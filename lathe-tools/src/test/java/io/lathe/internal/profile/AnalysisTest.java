package io.lathe.internal.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.Timeline.Kind;
import io.lathe.internal.trace.Timeline.Span;
import io.lathe.model.Model;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Advice;
import io.lathe.profile.CallProfile.Kernel;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The arithmetic, on a made-up recording of a GPU. */
class AnalysisTest {
  private static Node node(String name, String op, List<String> inputs, String... outputs) {
    return new Node(name, "", op, inputs, List.of(outputs), Map.of());
  }

  private static Timeline.Step step(Kind kind, long flops, Node... nodes) {
    return new Timeline.Step("step", "kernel", kind, List.of(nodes), flops, 1000L, 0L);
  }

  /** Two projections that run as one product, whose halves are views, and their sum. */
  private static CallProfile profile(double real, double resident, double gap) {
    GraphBuilder graph = new GraphBuilder(17);
    graph.input("x", 4, 4);
    graph.add(node("query", "MatMul", List.of("x", "x"), "q"));
    graph.add(node("key", "MatMul", List.of("x", "x"), "k"));
    Node sum = node("sum", "Add", List.of("q", "k"), "y");
    Model model = Model.of(graph.build(graph.add(sum)));
    List<Timeline.Step> steps =
        List.of(
            step(Kind.COPY, 0),
            step(Kind.COMPUTE, 10_000, node("both", "MatMul", List.of("x", "x"), "qk")),
            step(Kind.COMPUTE, 16, sum));
    Timeline.Call usual =
        new Timeline.Call(
            200,
            List.of(
                new Span(0, "", 0, 30),
                new Span(1, "", 45, 20),
                new Span(1, "", 65, 20),
                new Span(2, "", 85 + gap, 2)));
    Timeline.Call outlier = new Timeline.Call(9000, List.of(new Span(1, "", 0, 8000)));
    Timeline timeline =
        new Timeline(
            "made up",
            true,
            steps,
            List.of(node("halves", "Split", List.of("qk"), "q", "k")),
            List.of(usual, outlier, usual));
    Recording recording = new Recording(timeline, List.of(real), resident, null, null, List.of());
    return new Analysis(
            model, recording, Optional.empty(), new CallProfile.Roofline("gpu", 1e9, 1e9))
        .profile("cuda-tuned", true, Map.of(), List.of());
  }

  @Test
  void thePartsOfACallAddUpToIt() {
    CallProfile profile = profile(100, 59, 8);
    CallProfile.Totals totals = profile.totals();
    assertThat(
            new double[] {
              totals.kernelsMs(), totals.copiesMs(), totals.gapsMs(), totals.unexplainedMs()
            })
        .containsExactly(new double[] {0.042, 0.030, 0.008, 0.020}, within(1e-12));
    Kernel product = profile.kernels().get(1);
    assertThat(product.nodes()).containsExactly("query", "key");
    assertThat(product.floorMs()).isCloseTo(0.010, within(1e-12));
    assertThat(profile.kernels())
        .extracting(Kernel::bound)
        .containsExactly(null, "compute", "memory");
    assertThat(profile.timeline()).hasSize(4);
    assertThat(ProfileText.of(profile, 12))
        .contains("launch gaps", "on device tensors", "of the 0.0720 ms in kernels and copies");
  }

  @Test
  void adviceNeedsACostAndGivesItsSize() {
    List<Advice> advice = profile(100, 59, 8).advice();
    assertThat(advice.stream().mapToDouble(Advice::gainMs).toArray())
        .containsExactly(new double[] {0.041, 0.030, 0.008}, within(1e-12));
    assertThat(advice).extracting(Advice::measured).containsExactly(true, false, false);
    assertThat(advice.getFirst().finding()).contains("are 41% of a call", "transfers alone 30%");
    assertThat(profile(100, 98, 1).advice())
        .singleElement()
        .extracting(Advice::finding)
        .asString()
        .contains("MatMul", "25.0% of the roofline");
  }

  @Test
  void timesThatTheProfilerHasStretchedPromiseNoMoreThanTheRealCallHas() {
    assertThat(profile(20, 20, 8).advice().stream().mapToDouble(Advice::gainMs).toArray())
        .containsExactly(new double[] {0.012, 0.0032}, within(1e-12));
  }

  @Test
  void copiesThatARealCallHidesDoNotShrinkItsKernels() {
    // The parts add up to 80, but the 50 of the kernels and gaps are all there in a call of 51.
    assertThat(profile(51, 50, 8).advice().stream().mapToDouble(Advice::gainMs).toArray())
        .containsExactly(new double[] {0.030, 0.008}, within(1e-12));
  }
}
