package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Wherever a schedule is cut, its sections together give the oracle's answer. */
class SectionsTest {
  private final ModelCase test = SectionCases.network();
  private final Schedule whole = test.lower(Style.FUSED);
  private final int steps = whole.steps().size();
  private final List<Sections> all =
      SectionCases.cuts(2, steps).stream()
          .flatMap(cut -> Sections.of(whole, cut).stream())
          .toList();

  @Test
  void theEndsRunForEachSliceAndTheMiddleOnce() {
    assertThat(Sections.of(whole, new Cut(2, 1, 3)).orElseThrow().all())
        .map(section -> List.of(section.runs(), section.schedule().steps().size()))
        .containsExactly(List.of(2, 1), List.of(1, steps - 4), List.of(2, 3));
    assertThat(Sections.of(whole, new Cut(4, steps - 1, 1)).orElseThrow().all())
        .map(Sections.Section::runs)
        .containsExactly(4);
  }

  @Test
  void aCutIsRefusedWherePartsWouldLieOutOfAlignment() {
    // The last step reads 32 halves for each row.
    assertThat(Sections.of(whole, new Cut(2, 0, 1))).isEmpty();
    assertThat(Sections.of(whole, Cut.all(3))).isEmpty();
  }

  @Test
  void noMergeDropsWhatALaterSectionReads() {
    List<Schedule> sections =
        all.stream().flatMap(each -> each.all().stream()).map(Sections.Section::schedule).toList();

    assertThat(sections).noneMatch(SectionsTest::mergesTheExpansion);
    assertThat(sections)
        .map(each -> new Schedule(each.inputs(), new TreeMap<>(), each.steps(), each.free()))
        .as("with nothing handed on")
        .anyMatch(SectionsTest::mergesTheExpansion);
  }

  private static boolean mergesTheExpansion(Schedule schedule) {
    return new Merges(schedule, _ -> true)
        .all().stream()
            .map(merge -> (Merged) merge.step().operation())
            .anyMatch(merged -> merged.neighbours().containsKey(MergeRole.EXPAND));
  }

  @Test
  void aCutSaysWhatItSlices() {
    assertThat(Cut.all(4).describe(9)).isEqualTo("4 slices");
    assertThat(new Cut(2, 0, 3).describe(9)).isEqualTo("2 slices of the last 3 of 9 steps");
    assertThat(new Cut(8, 2, 3).describe(9))
        .isEqualTo("8 slices of the first 2 and the last 3 of 9 steps");
  }

  @Test
  @Tag("gxx")
  void sectionsTogetherAgreeWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    assertThat(all).hasSizeGreaterThan(steps);
    List<Emulator.Job> jobs =
        all.stream()
            .map(each -> new Emulator.Job(test.inputs(), kernels(each), whole.outputs()))
            .toList();

    Map<String, Tensor> expected = test.expected();
    for (Map<String, Tensor> outputs : Emulator.run(jobs, folder)) {
      ModelCase.assertAgrees(test.name(), outputs, expected, Style.FUSED);
    }
  }

  /** Returns all launches in turn, with the shared buffers' parts as views of the whole. */
  private static List<Kernel> kernels(Sections sections) {
    List<Kernel> kernels = new ArrayList<>();
    for (Sections.Section section : sections.all()) {
      Map<Buffer, Buffer> wholes = new HashMap<>();
      sections.shared().forEach(shared -> wholes.put(shared.in(section), shared.whole()));
      for (int slice = 0; slice < section.runs(); slice++) {
        for (Kernel k : OwnKernels.of(section.schedule(), OwnKernels.H100, List::getFirst)) {
          List<View> operands = new ArrayList<>();
          for (View view : k.operands()) {
            Buffer shared = wholes.get(view.buffer());
            long offset = view.offset() + slice * view.buffer().count();
            operands.add(shared == null ? view : new View(shared, offset, view.layout()));
          }
          kernels.add(
              new Kernel(k.template(), k.source(), k.grid(), k.values(), operands, k.tensors()));
        }
      }
    }
    return kernels;
  }
}
