package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.UnseenCalls.Pair;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.monitor.Monitor;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Calls unlike their samples, on each plan that could win a race. */
class RangeChecksOnGpuTest extends OnGpu {
  private record Run(Pair pair, Style style, Map<String, String> choices) {}

  /** Returns each style untuned, and the fused one with each kind of variant at each step. */
  private static List<Run> everyPlan(Pair pair) {
    List<Run> runs = new ArrayList<>();
    Stream.of(Style.PLAIN, Style.HALF, Style.FUSED, Style.TF32)
        .forEach(style -> runs.add(new Run(pair, style, Map.of())));
    Catalog catalog = Backend.of(Style.FUSED, Map.of()).catalog();
    Schedule schedule = pair.sample().lower(Style.FUSED);
    List<Step> steps = new ArrayList<>(schedule.steps());
    catalog.merges(schedule).all().stream().map(Merges.Merge::step).forEach(steps::add);
    for (Step step : steps) {
      for (Family family : catalog.contenders(step.operation())) {
        Set<Boolean> fused = new HashSet<>();
        for (Variant variant : family.variants(step.operation(), catalog.target())) {
          if (!variant.id().endsWith(" compiled") && fused.add(variant.id().contains(" fused "))) {
            runs.add(new Run(pair, Style.FUSED, Map.of(Task.key(step.operation()), variant.id())));
          }
        }
      }
    }
    return runs;
  }

  private static void assertAll(Stream<Pair> pairs, Consumer<Run> check) {
    List<Run> runs = pairs.flatMap(pair -> everyPlan(pair).stream()).toList();
    List<String> failures =
        Parallel.map(
            runs,
            run -> {
              try {
                check.accept(run);
                return "";
              } catch (RuntimeException | AssertionError e) {
                // cuDNN may decline an engine that it proposed itself.
                boolean declined =
                    e instanceof CudaException && run.choices.toString().contains("cudnn");
                return declined ? "" : run + ": " + e;
              }
            });
    assertThat(failures).isNotEmpty().filteredOn(failure -> !failure.isEmpty()).isEmpty();
  }

  private static void assertRuns(Plan plan, ModelCase test) {
    ModelCase.assertAgrees("", plan.run(test.inputs()).asMap(), test.expected(), Style.FUSED);
  }

  @Test
  void aCallOutOfRangeIsRepeatedOrLeavesNanAndFails() {
    Stream<Pair> merged = MergedCases.all(1).stream().map(UnseenCalls::spiked);
    assertAll(
        Stream.concat(UnseenCalls.outOfRange().stream(), merged),
        run -> {
          ModelCase later = run.pair.later();
          boolean narrow = run.style == Style.HALF || run.style == Style.FUSED;
          try (CudaPlan plan = plan(later, run.style, run.choices);
              CudaStream stream = new CudaStream(Gpu.get());
              ResidentCall call = new ResidentCall(Gpu.get(), plan, later.inputs())) {
            assertRuns(plan, run.pair.sample());
            assertThat(plan.repeatedCalls()).isZero();
            assertRuns(plan, later);
            // A kernel that keeps the large value in FP32 throughout needs no repeat.
            assertThat(plan.repeatedCalls())
                .isBetween(run.style == Style.HALF ? 1L : 0L, narrow ? 1L : 0L);
            if (plan.repeatedCalls() > 0) {
              call.enqueue(stream.handle());
              assertThatThrownBy(() -> plan.synchronize(stream.handle()))
                  .isInstanceOf(OutOfRangeException.class);
              UnseenCalls.assertNanOrRight("queued", call.outputs(), later.expected());
            }
            call.enqueue(stream.handle());
            plan.synchronize(stream.handle());
            ModelCase.assertAgrees("queued again", call.outputs(), later.expected(), Style.FUSED);
          }
        });
  }

  @Test
  void whatTheGraphShowsToNeedFp32IsNeverRepeated() {
    assertAll(
        UnseenCalls.keptWide().stream(),
        run -> {
          try (CudaPlan plan = plan(run.pair.sample(), run.style, run.choices)) {
            assertRuns(plan, run.pair.later());
            assertThat(plan.repeatedCalls()).isZero();
          }
        });
  }

  @Test
  void aBadIndexIsRefusedAndReachesOnlyItsOwnStream() {
    assertAll(
        Stream.of(UnseenCalls.badIndex()),
        run -> {
          ModelCase sample = run.pair.sample();
          Map<String, Tensor> bad = run.pair.later().inputs();
          String message = "index 50 is outside the table";
          try (CudaPlan plan = plan(sample, run.style, run.choices);
              CudaStream own = new CudaStream(Gpu.get());
              CudaStream other = new CudaStream(Gpu.get());
              ResidentCall wrong = new ResidentCall(Gpu.get(), plan, bad);
              ResidentCall right = new ResidentCall(Gpu.get(), plan, sample.inputs())) {
            assertThatThrownBy(() -> plan.run(bad))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(message);
            wrong.enqueue(own.handle());
            right.enqueue(other.handle());
            own.synchronize();
            assertRuns(plan, sample);
            plan.synchronize(other.handle());
            ModelCase.assertAgrees("other", right.outputs(), sample.expected(), Style.FUSED);
            UnseenCalls.assertNanOrRight("own", wrong.outputs(), sample.expected());
            assertThatThrownBy(() -> right.enqueue(own.handle()))
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(message);
            right.enqueue(own.handle());
            plan.synchronize(own.handle());
            assertThat(plan.repeatedCalls()).isZero();
          }
        });
  }

  @Test
  void aPlanMovesToItsWideFormAndBackAndTheMonitorCounts() {
    Pair pair = UnseenCalls.outOfRange().getFirst();
    Monitor monitor = Monitor.builder(plan(pair.sample(), Style.FUSED, Map.of())).build();
    try (Plan plan = monitor.plan()) {
      Stream.generate(pair::later).limit(20).forEach(later -> assertRuns(plan, later));
      assertThat(monitor.snapshot().repeatedCalls()).isEqualTo(12);
      for (int call = 0; call < 200; call++) {
        plan.run(pair.sample().inputs()).close();
      }
      assertRuns(plan, pair.later());
      assertThat(monitor.snapshot().repeatedCalls()).isEqualTo(13);
    }
  }

  @Test
  void aPartOfAPlanThatFallsBackIsRepeatedAndKeepsWideWhatAnotherPartNeeds() {
    Net n = new Net(3);
    String x = n.input(5, 16);
    String angle = n.op("Sin", onCpu(n, n.linear(n.op("Tanh", n.linear(n.input(5, 16), 16)), 16)));
    String deep = onCpu(n, n.linear(n.op("Relu", n.linear(x, 16)), 16));
    Pair pair = UnseenCalls.spiked(n.build("parts", angle, deep));
    try (Plan plan =
        new CudaProvider.Tuned().build(Request.untuned(pair.sample(), Progress.NONE)).plan()) {
      Map<String, Tensor> outputs = plan.run(pair.sample().inputs()).asMap();
      ModelCase.assertAgrees(
          "exact",
          Map.of(angle, outputs.get(angle)),
          Map.of(angle, pair.sample().expected().get(angle)),
          Style.PLAIN);
      assertRuns(plan, pair.later());
      assertThat(plan.repeatedCalls()).isEqualTo(1);
    }
  }

  @Test
  void aPlanThatWouldRepeatItsOwnSampleIsNoCandidate() {
    BuildRequest request =
        Request.untuned(UnseenCalls.outOfRange().getFirst().later(), Progress.NONE);
    assertThatThrownBy(() -> new CudaProvider.Tuned().build(request))
        .isInstanceOf(OutOfRangeException.class);
    new CudaProvider.Tf32().build(request).plan().close();
  }

  @Test
  void largeProductsOfTheWideFormUseTf32() {
    Net n = new Net(2);
    String wide = n.op("Relu", n.conv(n.input(4, 64, 32, 32), 64, 3));
    ModelCase test = n.build("large", n.conv(n.op("Relu", n.conv(wide, 320, 1)), 64, 1));
    try (CudaPlan plan = plan(test, Style.TF32, Map.of())) {
      Map<String, Tensor> outputs = plan.run(test.inputs()).asMap();
      ModelCase.assertAgrees("", outputs, test.expected(), Style.TF32);
      assertThatThrownBy(() -> ModelCase.assertAgrees("", outputs, test.expected(), Style.PLAIN))
          .isInstanceOf(AssertionError.class);
    }
  }

  /** No GPU plan holds FP64. */
  private static String onCpu(Net n, String value) {
    return n.with("Cast", "to=1", n.op("Tanh", n.with("Cast", "to=11", value)));
  }
}
