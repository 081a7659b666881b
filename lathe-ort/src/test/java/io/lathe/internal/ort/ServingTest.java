package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.LatheException;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ServingTest {
  private final Sketch s = new Sketch();

  private static Tensor only(Plan plan, Map<String, Tensor> inputs) {
    return plan.run(inputs).asMap().firstEntry().getValue();
  }

  /** Returns a plan that has yet to make its sessions: one for a shape, and one for all others. */
  private static Plan lazy(Model model, Map<String, Tensor> sample) {
    Settings settings = Settings.REWRITTEN.withThreads(2).withoutSpinning();
    return new OrtPlan(
        model.signature(),
        new Runner(model, settings),
        Map.of(OrtPlan.shapesOf(sample), new Runner(model, settings)));
  }

  @Test
  void virtualThreadsGetTheirOwnAnswersForFiveHundredShapes() throws Exception {
    String x = s.batchInput(2, 3);
    Model model = s.model(s.op("Neg", s.op("Neg", x)));
    List<Future<?>> calls = new ArrayList<>();
    try (Plan plan = lazy(model, s.samples());
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int rows = 0; rows < 500; rows++) {
        Tensor input = s.uniform(0, 1, rows, 3);
        calls.add(
            threads.submit(
                () ->
                    assertThat(only(plan, Map.of(x, input)).toFloats())
                        .isEqualTo(input.toFloats())));
      }
    }
    for (Future<?> call : calls) {
      call.get();
    }
  }

  /** Each session has a thread of its own, so threads count the sessions that are left. */
  @Test
  void openingAndClosingLeavesNoSessionBehind() throws IOException {
    Path threads = Path.of("/proc/self/task");
    assumeTrue(Files.isDirectory(threads), "threads are counted on Linux alone");
    String x = s.batchInput(2, 3);
    Model model = s.model(s.op("Neg", x));
    long before = count(threads);
    for (int round = 0; round < 200; round++) {
      try (Plan plan = lazy(model, s.samples())) {
        only(plan, s.samples());
        only(plan, Map.of(x, s.uniform(0, 1, 5, 3)));
      }
    }
    assertThat(count(threads) - before).isLessThan(100);
  }

  private static long count(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.count();
    }
  }

  @Test
  void runningOutOfMemoryIsAClearErrorAndLeavesThePlanWorking() {
    String shape = s.input(Tensor.ofLongs(Shape.of(1), 3));
    Model model = s.model(s.op("ConstantOfShape", shape));
    try (Plan plan = lazy(model, s.samples())) {
      assertThatThrownBy(() -> plan.run(Map.of(shape, Tensor.ofLongs(Shape.of(1), 1L << 56))))
          .isExactlyInstanceOf(LatheException.class)
          .hasMessageContaining("out of memory");
      assertThat(only(plan, s.samples()).toFloats()).containsExactly(0, 0, 0);
    }
  }
}
