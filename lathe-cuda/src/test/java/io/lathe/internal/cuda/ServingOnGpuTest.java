package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Engine;
import io.lathe.internal.cuda.exec.ScheduleSource;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Crowd;
import io.lathe.internal.kernel.Hybrids;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ServingOnGpuTest extends OnGpu {
  /** The driver takes device memory in blocks of 2 MiB, and keeps a few. */
  private static final long DRIVER_SLACK = 32 << 20;

  private final Hybrids h = new Hybrids(4);
  private final Net net = h.net;

  /** The second product is long and narrow, which kernels split with the help of counters. */
  ModelCase perceptron() {
    String wide = net.op("Relu", net.linear(h.x, 4096));
    return h.build("perceptron", net.linear(wide, 64));
  }

  /** Chooses kernels that count, since calls that overlap must not share their counters. */
  static Map<String, String> counting(Schedule schedule, Target target) {
    Map<String, String> choices = new HashMap<>();
    for (Step step : schedule.steps()) {
      if (step.operation() instanceof Contraction product) {
        Families.IMPLICIT_GEMM.variants(product, target).stream()
            .filter(
                variant ->
                    variant.launches().get().stream()
                        .flatMap(launch -> launch.operands().stream())
                        .anyMatch(view -> view.buffer() instanceof Buffer.Counters))
            .findFirst()
            .ifPresent(variant -> choices.put(Task.key(product), variant.id()));
      }
    }
    assertThat(choices).as("kernels with counters").isNotEmpty();
    return choices;
  }

  private static Runnable checkedCall(Plan plan, ModelCase test, Style style) {
    Map<String, Tensor> expected = test.expected();
    String label = test.name() + test.inputs();
    return () -> ModelCase.assertAgrees(label, plan.run(test.inputs()).asMap(), expected, style);
  }

  private static CudaPlan plan(ModelCase test, Style style, ScheduleSource lowering) {
    return new CudaPlan(
        Backend.of(style, Map.of()), Signature.of(test.model().graph()), lowering, Map.of());
  }

  @ParameterizedTest
  @EnumSource(names = {"HALF", "FUSED"})
  void manyThreadsShareAFewContextsUntilThePlanCloses(Style style) throws Exception {
    ModelCase test = perceptron();
    Target target = Backend.of(style, Map.of()).catalog().target();
    Map<String, String> choices = style.fuses() ? counting(test.lower(style), target) : Map.of();
    try (CudaPlan plan = plan(test, style, choices)) {
      List<Runnable> calls =
          IntStream.range(0, 32)
              .mapToObj(i -> checkedCall(plan, test.with(h.rows(i % 2 == 0 ? 6 : 16)), style))
              .toList();
      calls.subList(0, 2).forEach(Runnable::run);
      long alone = plan.deviceBytes();
      Crowd.callUntilClosed(
          calls,
          30,
          () -> {
            try (plan) {
              assertThat(plan.deviceBytes())
                  .as("bytes for 32 threads")
                  .isGreaterThan(alone)
                  .isLessThan(Engine.MAX_CONTEXTS * alone);
            }
          });
    }
  }

  @Test
  void fiveHundredShapesLeaveMemoryFlat() {
    TensorType free = new TensorType(DataType.FLOAT32, Optional.empty());
    Net flat = new Net(6);
    String x = flat.input(flat.noise(1, 0, 5040), free);
    String sum = flat.op("Add", flat.op("Reshape", x, flat.longs(-1)), flat.weight(1, 5040));
    ModelCase test = flat.build("shapes", sum);
    Map<String, Tensor> expected = test.expected();
    // Shapes of one size share their kernel, which keeps the compiler out of this test's time.
    long[] divisors = LongStream.rangeClosed(1, 5040).filter(d -> 5040 % d == 0).toArray();
    List<Shape> shapes = new ArrayList<>();
    for (long a : divisors) {
      LongStream.of(divisors)
          .filter(b -> 5040 / a % b == 0)
          .forEach(b -> shapes.add(Shape.of(a, b, 5040 / a / b)));
    }
    try (CudaPlan plan = plan(test, Style.FUSED, Map.of())) {
      long held = 0;
      long used = 0;
      for (int i = 0; i < 500; i++) {
        Tensor input = test.inputs().get(x).reshape(shapes.get(i));
        ModelCase.assertAgrees(
            "" + input, plan.run(Map.of(x, input)).asMap(), expected, Style.FUSED);
        if (i == 2 * CudaPlan.MAX_PROGRAMS) {
          held = plan.deviceBytes();
          used = Gpu.get().usedBytes();
        }
      }
      assertThat(plan.deviceBytes()).as("bytes held").isEqualTo(held);
      assertThat(Gpu.get().usedBytes() - used).as("bytes lost").isLessThan(DRIVER_SLACK);
    }
  }

  @Test
  void openingAndClosingLeaksNothing() {
    ModelCase test = perceptron();
    Schedule schedule = test.lower(Style.FUSED);
    Map<String, Tensor> expected = test.expected();
    long before = 0;
    for (int round = 0; round < 200; round++) {
      try (CudaPlan plan = plan(test, Style.FUSED, _ -> schedule)) {
        ModelCase.assertAgrees(
            "round " + round, plan.run(test.inputs()).asMap(), expected, Style.FUSED);
      }
      before = round == 5 ? Gpu.get().usedBytes() : before;
    }
    assertThat(Gpu.get().usedBytes() - before).as("bytes lost").isLessThan(DRIVER_SLACK);
  }

  @Test
  void aCallThatCannotFitLeavesThePlanAsItWas() {
    Net outer = new Net(5);
    TensorType column =
        TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"), new Dim.Fixed(1)));
    String x = outer.input(outer.noise(1, 0, 8, 1), column);
    List<String> outputs = new ArrayList<>(List.of(outer.op("Add", x, outer.op("Transpose", x))));
    while (outputs.size() < 128) {
      outputs.add(outer.op("Neg", outputs.getLast()));
    }
    ModelCase test = outer.build("outer sum", outputs.toArray(String[]::new));
    // 128 outputs of 4 GiB each.
    Map<String, Tensor> huge = Map.of(x, outer.noise(1, 0, 1 << 15, 1));
    try (CudaPlan plan = plan(test, Style.PLAIN, Map.of())) {
      Runnable small = checkedCall(plan, test, Style.PLAIN);
      small.run();
      long bytes = plan.deviceBytes();
      for (int attempt = 0; attempt < 2; attempt++) {
        assertThatThrownBy(() -> plan.prepare(Schedule.shapes(huge)))
            .isInstanceOf(CudaException.class)
            .hasMessageContainingAll("out of memory", "smaller batch");
        small.run();
        assertThat(plan.deviceBytes()).isEqualTo(bytes);
      }
    }
  }
}
