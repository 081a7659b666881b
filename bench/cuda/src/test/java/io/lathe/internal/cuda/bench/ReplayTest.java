package io.lathe.internal.cuda.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.tune.Entry;
import io.lathe.internal.kernel.tune.Records;
import java.nio.file.Path;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.Test;

/** One seed of what bench/tuning/Compare.java reports, on the timings of an H100. */
class ReplayTest {
  private static final List<Replay> TASKS =
      Replay.of(Records.read(Path.of("../tuning/h100.jsonl.gz")));

  private static Replay.Course cold(Replay task, String strategy) {
    return task.search(strategy, 0, 4, task.space() / 20, List.of());
  }

  /** Returns the pick after a hundredth of the trials, with the records of the other tasks. */
  private static ToDoubleFunction<Replay> warm(List<Replay> tasks) {
    List<Entry.Tried> records =
        tasks.stream().flatMap(task -> cold(task, "default").records().stream()).toList();
    return task -> {
      List<Entry.Tried> others =
          records.stream().filter(tried -> !tried.key().equals(task.problem().key())).toList();
      return task.search("default", 0, 4, task.space() / 100, others).picks().getLast();
    };
  }

  private static double mean(List<Replay> tasks, ToDoubleFunction<Replay> pick) {
    return tasks.stream().mapToDouble(pick).average().orElseThrow();
  }

  @Test
  void aTwentiethOfTheTrialsComesWithinThreePercent() {
    assertThat(TASKS).hasSizeGreaterThan(8).allMatch(task -> task.space() >= 500);
    for (Replay task : TASKS) {
      Replay.Course course = cold(task, "default");
      assertThat(course.picks()).hasSizeLessThanOrEqualTo(task.space() / 20);
      assertThat(course.picks().getLast()).as("%s", task.problem()).isBetween(1.0, 1.03);
    }
  }

  @Test
  void onTheTemplateAloneItBeatsRandomSearchAndOtherShapesHelp() {
    List<Replay> tasks = TASKS.stream().map(Replay::templateAlone).toList();
    assertThat(mean(tasks, task -> cold(task, "default").picks().getLast())).isLessThan(1.03);
    assertThat(mean(tasks, task -> cold(task, "random").picks().getLast())).isGreaterThan(1.05);
    assertThat(mean(tasks, warm(tasks))).isLessThan(1.04);
    assertThat(mean(tasks, task -> cold(task, "default").after(task.space() / 100)))
        .isGreaterThan(1.06);
  }

  @Test
  void afterOtherShapesAHundredthOfTheTrialsComesWithinThreePercentOnAverage() {
    assertThat(mean(TASKS, warm(TASKS))).isLessThan(1.03);
  }

  @Test
  void aTaskIsRebuiltInTheOrderOfItsChoices() {
    Replay task = TASKS.getFirst();
    Replay.Course sweep = task.search("random", 0, 4, task.space(), List.of());
    assertThat(Replay.of(List.copyOf(sweep.records())))
        .singleElement()
        .extracting(Replay::problem)
        .isEqualTo(task.problem());
    assertThat(Replay.of(List.copyOf(sweep.records().subList(0, 100)))).isEmpty();
  }
}
