package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Case;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Resources;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A bundle finds its tuned kernels by a task's key and a variant's id, so neither may change. */
class StoredChoicesTest {
  @Test
  void keysAndIdsOfTheFirstFormatStillNameAKernel() {
    Set<String> current = new HashSet<>();
    for (Case test : Cases.all()) {
      for (Task task : Task.of(List.of(test.lower(Style.FUSED)))) {
        Families.ALL.stream()
            .flatMap(family -> family.variants(task.operation(), OwnKernels.H100).stream())
            .forEach(variant -> current.add(test.name() + "\t" + task.key() + "\t" + variant.id()));
      }
    }

    List<String> stored = Resources.text(getClass(), "choices-format-1.tsv").lines().toList();

    assertThat(stored).isNotEmpty().filteredOn(line -> !current.contains(line)).isEmpty();
  }
}
