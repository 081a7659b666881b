package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.LatheException;
import io.lathe.internal.util.Cores;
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
import org.junit.jupiter.api.Timeout;

class ServingTest {
  private final Sketch s = new Sketch();

  private static Tensor only(Plan plan, Map<String, Tensor> inputs) {
    return plan.run(inputs).asMap().firstEntry().getValue();
  }

  /** Returns a plan that has yet to make its sessions: one for a shape, and one for all others. */
  private static Plan lazy(Model model, Map<String, Tensor> sample) {
    SessionSettings settings = SessionSettings.REWRITTEN.withThreads(2).withoutSpinning();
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

  @Test
  @Timeout(120)
  void aPlanThatIsDroppedFreesItsThreads() throws Exception {
    Path threads = Path.of("/proc/self/task");
    assumeTrue(Files.isDirectory(threads), "threads are counted on Linux alone");
    Model model = s.model(s.op("Neg", s.input(2)));
    long before = count(threads);
    for (int round = 0; round < 10; round++) {
      only(
          OrtPlan.of(model, SessionSettings.REWRITTEN.withThreads(11).withoutSpinning()),
          s.samples());
    }
    while (count(threads) - before > 50) {
      System.gc();
      Thread.sleep(50);
    }
  }

  @Test
  void noThreadIsPinned() throws IOException {
    Path threads = Path.of("/proc/self/task");
    assumeTrue(Files.isDirectory(threads), "threads are listed on Linux alone");
    try (Plan plan = OrtPlan.of(s.model(s.op("Neg", s.input(1 << 20))), SessionSettings.SHIPPED);
        Stream<Path> all = Files.list(threads)) {
      plan.run(s.samples()).close();
      assertThat(all.flatMap(ServingTest::mask).distinct()).hasSize(1);
    }
  }

  private static Stream<String> mask(Path thread) {
    try {
      return Cores.field(Files.readString(thread.resolve("status")), "Cpus_allowed_list").stream();
    } catch (IOException ended) {
      return Stream.empty();
    }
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
