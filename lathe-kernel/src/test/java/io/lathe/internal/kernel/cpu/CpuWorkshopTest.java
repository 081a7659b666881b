package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class CpuWorkshopTest {
  private final Workshop workshop = new CpuWorkshop();

  private Map<String, String> inUse(ModelCase model) {
    List<Task> tasks = workshop.tasks(Model.of(model.model()), List.of(model.inputs()), List.of());
    CpuFixtures.Notices notices = new CpuFixtures.Notices();
    Map<String, Workshop.InUse> times = workshop.time(tasks, Tuning.DEFAULT, notices);
    assertThat(notices.all).isEmpty();
    assertThat(times).hasSameSizeAs(tasks);
    Map<String, String> variants = new LinkedHashMap<>();
    tasks.forEach(
        task ->
            variants.put(
                task.describe().split(" ", 2)[0],
                Objects.requireNonNull(times.get(task.key())).variant()));
    return variants;
  }

  @Test
  void tracesWhatOnnxRuntimeRunsBackToTasks() {
    Net n = new Net(1);
    String image =
        n.op("HardSwish", n.op("Celu", n.op("Relu", n.conv(n.input(1, 16, 8, 8), 16, 3))));
    String found = n.op("NonZero", n.linear(n.op("Flatten", image), 4));
    Map<String, String> variants = inUse(n.build("any", n.op("Abs", found)));
    assertThat(variants.keySet())
        .containsExactly("Conv+Relu", "Celu", "HardSwish", "Gemm", "NonZero", "Abs");
    assertThat(variants.get("Conv+Relu")).contains("Conv").doesNotContain("Relu");
    assertThat(variants.get("HardSwish")).contains("Hard");
    assertThat(variants)
        .containsEntry("Celu", "onnxruntime Celu")
        .containsEntry("NonZero", "onnxruntime NonZero");
  }

  @Test
  void givesAttentionItsOwnTime() {
    Net n = new Net(2);
    Supplier<String> heads =
        () ->
            n.with(
                "Transpose",
                "perm=0,2,1,3",
                n.op("Reshape", n.input(1, 6, 8), n.longs(1, 6, 2, 4)));
    String scores = n.op("MatMul", heads.get(), n.with("Transpose", "perm=0,1,3,2", heads.get()));
    String joined =
        n.with("Transpose", "perm=0,2,1,3", n.op("MatMul", n.op("Softmax", scores), heads.get()));
    Map<String, String> variants =
        inUse(n.build("attention", n.op("Reshape", joined, n.longs(1, 6, 8))));
    assertThat(variants.get("Attention")).contains("Attention");
  }

  @Test
  void cutsEveryCaseIntoPiecesThatKeepItsAnswer() {
    for (ModelCase each : Cases.all()) {
      if (!each.model().equals(each.reference())) {
        // The pieces run in ONNX Runtime, which lacks an operator of this case.
        continue;
      }
      Specialized model = CpuFixtures.specialize(each);
      List<Node> covered =
          model.pieces().stream().flatMap(piece -> piece.step().nodes().stream()).toList();
      assertThat(covered).as(each.name()).doesNotHaveDuplicates();
      assertThat(model.model().graph().nodes())
          .as(each.name())
          .allMatch(
              node ->
                  covered.contains(node)
                      || node.op().matches("Reshape|Flatten|Identity|(Uns|S)queeze"));
      ModelCase.assertAgrees(
          each.name(),
          CpuFixtures.run(model.with(CpuFixtures.catalog(List.of()), Map.of()), each.inputs()),
          each.expected(),
          Style.PLAIN);
    }
  }

  @Test
  void showsATemplatesSourceAndNoneForOnnxRuntime() {
    Net n = new Net(3);
    ModelCase model = n.build("relu", n.op("Relu", n.input(4, 5)));
    Task task =
        workshop.tasks(Model.of(model.model()), List.of(model.inputs()), List.of()).getFirst();
    assertThat(workshop.sources(task, Optional.empty(), List.of())).isEmpty();
    assertThat(
            workshop.sources(
                task,
                Optional.of("user:chain TILE=1000"),
                List.of(CpuFixtures.template("chain.c"))))
        .singleElement()
        .asString()
        .contains("TILE = 1000", "op::relu");
  }

  @Test
  void takesTheFeaturesThatAllCoresHave() {
    String core = "model name\t: Chip\nphysical id\t: 0\ncore id\t: %s\nflags\t: %s\n\n";
    Cpu cpu =
        Cpu.parse(
            "Linux amd64",
            core.formatted(0, "sse avx") + core.formatted(0, "sse avx") + core.formatted(1, "sse"),
            2);
    assertThat(cpu).isEqualTo(new Cpu("Linux amd64", "Chip", List.of("sse"), 2));
    Cpu unknown = Cpu.parse("Mac OS X aarch64", "", 8);
    assertThat(unknown.isLike(unknown)).isFalse();
  }
}
