package io.lathe.internal.cuda.bench;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Stopwatch;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;

/**
 * Lathe's side of {@code bench/run}: {@code BUNDLE OUT_DIR CALLS X1.npz X2.npz}. It times single
 * calls of a bundle, prints the samples as JSON, and leaves the outputs of device-resident calls on
 * both inputs in {@code y1.npz} and {@code y2.npz} for the benchmark to check.
 *
 * <p>Beside the calls from the host it times their {@link BareCopies}, and, if they run in slices,
 * the same calls unsliced.
 */
public final class DeviceBenchmark {
  private static final int WARM_UP = 10;

  /** A service's JVM has compiled the call path long before; a fresh one needs this long to. */
  private static final long WARM_UP_NANOS = 500_000_000;

  /** Between two CUDA events the Java side hardly shows; by the clock all of it does. */
  private static final long HOST_WARM_UP_NANOS = 1_200_000_000;

  /** For calls whose path the earlier ones have warmed. */
  private static final long SHORT_WARM_UP_NANOS = 100_000_000;

  record Result(
      double openMs,
      List<Double> deviceMs,
      List<Double> hostMs,
      List<Double> copiesMs,
      List<Double> unslicedHostMs,
      long deviceBytes,
      long processBytes) {}

  private DeviceBenchmark() {}

  public static void main(String[] args) {
    Path out = Path.of(args[1]);
    int calls = Integer.parseInt(args[2]);
    Map<String, Tensor> first = Npz.read(Path.of(args[3])).asMap();
    Map<String, Tensor> second = Npz.read(Path.of(args[4])).asMap();

    long start = System.nanoTime();
    try (Plan opened = Bundle.open(Path.of(args[0]))) {
      double openMs = (System.nanoTime() - start) / 1e6;
      Gpu gpu = Gpu.get();
      if (!(opened instanceof DevicePlan plan)) {
        throw new BadInputException("the bundle's plan does not run on the GPU");
      }
      List<Double> deviceMs;
      long processBytes;
      Map<String, Tensor> outputs;
      try (CudaStream stream = new CudaStream(gpu);
          CudaEvent begin = CudaEvent.forTiming(gpu);
          CudaEvent end = CudaEvent.forTiming(gpu);
          ResidentCall call = new ResidentCall(gpu, plan, first)) {
        deviceMs =
            sample(
                calls,
                WARM_UP_NANOS,
                () -> {
                  begin.record(stream.handle());
                  call.enqueue(stream.handle());
                  end.record(stream.handle());
                  return end.millisSince(begin);
                });
        Npz.write(out.resolve("y1.npz"), call.outputs());
        call.upload(second);
        call.enqueue(stream.handle());
        stream.synchronize();
        outputs = call.outputs();
        Npz.write(out.resolve("y2.npz"), outputs);
        processBytes = gpu.grownBytes();
      }
      List<Double> hostMs =
          sample(calls, HOST_WARM_UP_NANOS, clocked(() -> plan.run(first).close()));
      long deviceBytes = plan.deviceBytes();
      List<Double> unslicedMs =
          plan instanceof SlicingPlan slicing && slicing.slices(Schedule.shapes(first)) > 1
              ? sample(
                  calls, SHORT_WARM_UP_NANOS, clocked(() -> slicing.runUnsliced(first).close()))
              : List.of();
      try (BareCopies copies = new BareCopies(gpu, first.values(), outputs.values())) {
        List<Double> copiesMs = sample(calls, SHORT_WARM_UP_NANOS, clocked(copies::run));
        System.out.print(
            Json.write(
                new Result(
                    openMs, deviceMs, hostMs, copiesMs, unslicedMs, deviceBytes, processBytes)));
      }
    }
  }

  private static DoubleSupplier clocked(Runnable call) {
    return () -> Stopwatch.millis(call);
  }

  private static List<Double> sample(int calls, long warmUpNanos, DoubleSupplier timed) {
    long start = System.nanoTime();
    for (int i = 0; i < WARM_UP || System.nanoTime() - start < warmUpNanos; i++) {
      var _ = timed.getAsDouble();
    }
    return DoubleStream.generate(timed).limit(calls).boxed().toList();
  }
}
