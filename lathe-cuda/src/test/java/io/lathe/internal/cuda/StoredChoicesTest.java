package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Attention;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.tune.Records;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A bundle finds its tuned kernels by a task's key and a variant's id, so neither may change. */
class StoredChoicesTest {
  @Test
  void keysAndIdsOfTheFirstFormatStillNameAKernel() {
    Set<String> current = new HashSet<>();
    for (ModelCase test : Cases.all()) {
      for (Task task :
          Task.of(List.of(test.lowerApart(Style.FUSED, Schedule.shapes(test.inputs()))))) {
        Families.ALL.stream()
            .flatMap(family -> family.variants(task.operation(), OwnKernels.H100).stream())
            .forEach(variant -> current.add(test.name() + "\t" + task.key() + "\t" + variant.id()));
      }
    }

    List<String> stored = Resources.text(getClass(), "choices-format-1.tsv").lines().toList();

    assertThat(stored).isNotEmpty().filteredOn(line -> !current.contains(line)).isEmpty();
  }

  @Test
  void anOlderPlanKeepsTheStepsOfAnAttentionThatIsNowRecognized() {
    Net n = new Net(1);
    String scores = n.op("MatMul", n.input(2, 2, 5, 8), n.input(2, 2, 8, 5));
    String weights = n.op("Softmax", n.op("Sub", scores, n.input(2, 1, 1, 5)));
    ModelCase test = n.build("", n.op("MatMul", weights, n.input(2, 2, 5, 8)));

    for (boolean current : List.of(false, true)) {
      Schedule schedule =
          new Frontend(Style.FUSED, false, Fp8Scope.LARGE, current)
              .lower(test.model(), Schedule.shapes(test.inputs()));
      assertThat(schedule.steps().stream().anyMatch(step -> step.operation() instanceof Attention))
          .isEqualTo(current);
    }
  }

  /** The folder holds a plan and its tuning records, as the first release wrote them on an H100. */
  @Test
  void aReleasedPlanAndItsRecordsStillNameItsTasks() throws Exception {
    Path folder = Path.of(getClass().getResource("format-1").toURI());
    SavedPlan<CudaIndex> saved = CudaIndex.FORMAT.read(folder, false);
    Map<String, Operation> tasks = new HashMap<>();
    for (Map<String, Shape> shapes : saved.index().inputShapes()) {
      Schedule schedule = CudaIndex.lower(saved, Style.FUSED, shapes);
      Stream.concat(
              schedule.steps().stream(),
              new Merges(schedule, _ -> true).all().stream().map(Merges.Merge::step))
          .forEach(step -> tasks.put(Task.key(step.operation()), step.operation()));
    }

    assertThat(Records.read(folder.resolve("records.jsonl.gz")))
        .hasSize(79)
        .allMatch(entry -> tasks.containsKey(entry.key()));
    assertThat(saved.index().choices())
        .hasSize(8)
        .allSatisfy(
            (key, id) ->
                assertThat(Families.ALL)
                    .flatMap(family -> family.variants(tasks.get(key), OwnKernels.H100))
                    .anyMatch(variant -> variant.id().equals(id)));
  }
}
