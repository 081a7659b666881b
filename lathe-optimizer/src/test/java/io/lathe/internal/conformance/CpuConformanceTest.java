package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.UnoptimizedProvider;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each case that ONNX Runtime passes must pass after read, rewrite and write. */
@Tag("conformance")
class CpuConformanceTest {
  @TempDir Path scratch;

  @Test
  void everyCasePassesOrIsListed() throws Exception {
    List<CaseResult> verdicts = Suite.run(Suite.pinned(), new UnoptimizedProvider(), scratch);
    List<CaseResult> given = verdicts.stream().filter(each -> !each.test().isVariant()).toList();
    List<String> faults = Exclusions.parse(Suite.resource("exclusions.txt")).disagreements(given);
    assertThat(String.join("\n", faults)).isEmpty();
    assertThat(verdicts).extracting(CaseResult::kind).doesNotContain(Kind.FAILED);
  }

  /** What no GPU holds must pass through the CUDA back end's fallback, which needs no GPU. */
  @Test
  void containersAndNarrowTypesPassInParts() throws Exception {
    List<NodeCase> cases = Suite.pinned().stream().filter(test -> !test.isOrdinary()).toList();
    List<CaseResult> verdicts = Suite.run(cases, new InParts(), scratch);
    assertThat(verdicts).extracting(CaseResult::kind).doesNotContain(Kind.FAILED);
    assertThat(verdicts.stream().filter(CaseResult::passed).count()).isGreaterThan(170);
  }

  /** The GPU's run is worth something only if the runner notices wrong answers. */
  @Test
  void aWrongAnswerFailsInFp32AndIsRejectedInFp16() throws Exception {
    NodeCase relu =
        Suite.pinned().stream()
            .filter(test -> test.name().equals("relu"))
            .findFirst()
            .orElseThrow();
    assertThat(ConformanceRun.run(relu, new Echo(Precision.FP32), scratch).kind())
        .isEqualTo(Kind.FAILED);
    assertThat(ConformanceRun.run(relu, new Echo(Precision.FP16), scratch).kind())
        .isEqualTo(Kind.REJECTED);
  }

  /** Computes Identity, whatever the model says. */
  private record Echo(Precision precision) implements Provider {
    @Override
    public String name() {
      return "echo";
    }

    @Override
    public Device device() {
      return Device.CPU;
    }

    @Override
    public Candidate build(BuildRequest request) {
      OnnxModel model = request.rewritten().onnx();
      Node node = model.graph().nodes().getFirst();
      Node identity =
          new Node(node.name(), "", "Identity", node.inputs(), node.outputs(), Map.of());
      Model wrong = Model.of(model.withGraph(model.graph().withNodes(List.of(identity))));
      return new UnoptimizedProvider()
          .build(ConformanceRun.request(wrong, request.samples().getFirst()));
    }

    @Override
    public Plan open(Path folder, Progress progress) {
      throw new UnsupportedOperationException();
    }
  }
}
