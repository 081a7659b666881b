package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.Scaffolds;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.plan.Device;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What {@code lathe ops --scaffold} and the tutorial give a user, compiled and run. */
@Tag("gxx")
class CpuScaffoldsTest {
  /**
   * Each runs on one task, or with {@code -Dlathe.allCases} on all. The CUDA scaffolds have the
   * same bodies, and their test takes every branch.
   */
  @Test
  void everyScaffoldAgreesWithTheOracle() {
    List<Template> scaffolds = Scaffolds.all(Device.CPU);
    Set<Template> tried = new HashSet<>();
    Random random = new Random(6);
    for (ModelCase test : Scaffolds.cases()) {
      Specialized model = CpuFixtures.specialize(test);
      Map<String, String> chosen = new HashMap<>();
      for (Task task : model.tasks()) {
        for (Template scaffold : scaffolds.reversed()) {
          Catalog catalog = CpuFamilies.catalog(List.of(scaffold), Cpu.current().target());
          List<Variant> all = catalog.candidates(task.operation());
          if (!all.isEmpty() && (tried.add(scaffold) || Scaffolds.EVERYWHERE)) {
            chosen.put(task.key(), all.get(random.nextInt(all.size())).id());
            break;
          }
        }
      }
      if (!chosen.isEmpty()) {
        ModelCase.assertAgrees(
            test.name(),
            CpuFixtures.run(model.with(CpuFixtures.catalog(scaffolds), chosen), test.inputs()),
            test.expected(),
            Style.PLAIN);
      }
    }
    assertThat(tried).containsExactlyInAnyOrderElementsOf(scaffolds);
  }

  @Test
  void theTutorialsKernelDoesWhatIsLeftOfARow() {
    Net n = new Net(1);
    ModelCase test = n.build("odd", n.silu(n.op("Add", n.input(3, 77), n.input(3, 1))));
    Graft graft =
        CpuFixtures.graft(test, Template.read(Path.of("../examples/kernels/cpu/chain.cpp")));

    assertThat(graft.units()).isNotEmpty();
    ModelCase.assertAgrees(
        "chain", CpuFixtures.run(graft, test.inputs()), test.expected(), Style.PLAIN);
  }
}
