package io.lathe.internal.cuda.bench;

import io.lathe.bundle.Bundle;
import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * Lathe's side of {@code bench/sizes}: {@code stream|each BUNDLE OUT_DIR X.npz...}. It opens a
 * bundle, makes calls that it has never seen, and prints their times as JSON.
 *
 * <p>{@code stream} queues all calls on device tensors and waits once, several times over, and
 * leaves the outputs of the first two in {@code y1.npz} and {@code y2.npz}. {@code each} times a
 * call's first and second run from the host, and then its runs on device tensors.
 *
 * <p>{@code alone MODEL OUT_DIR X.npz...} tunes a plan for each call's shape alone, unless the
 * folder has it already, and prints its time on device tensors.
 */
public final class SizesBenchmark {
  private static final int PASSES = 7;
  private static final int DEVICE_RUNS = 200;
  private static final Duration BUDGET = Duration.ofSeconds(15);

  record Streamed(double openMs, List<Double> passesMs) {}

  record Call(double firstMs, double secondMs, double deviceMs) {}

  record Each(double openMs, List<Call> calls) {}

  record Alone(List<Double> deviceMs) {}

  private SizesBenchmark() {}

  public static void main(String[] args) throws IOException {
    if (args[0].equals("alone")) {
      List<Double> millis = new ArrayList<>();
      for (String file : List.of(args).subList(3, args.length)) {
        millis.add(alone(Path.of(args[1]), Path.of(args[2]), Path.of(file)));
      }
      System.out.print(Json.write(new Alone(millis)));
      return;
    }
    List<Map<String, Tensor>> calls =
        Stream.of(args)
            .skip(3)
            .<Map<String, Tensor>>map(file -> Npz.read(Path.of(file)).asMap())
            .toList();
    long start = System.nanoTime();
    try (DevicePlan plan = (DevicePlan) Bundle.open(Path.of(args[1]));
        CudaStream stream = new CudaStream(Gpu.get())) {
      double openMs = (System.nanoTime() - start) / 1e6;
      System.out.print(
          Json.write(
              args[0].equals("stream")
                  ? new Streamed(openMs, stream(plan, stream, calls, Path.of(args[2])))
                  : new Each(openMs, calls.stream().map(x -> each(plan, stream, x)).toList())));
    }
  }

  private static List<Double> stream(
      DevicePlan plan, CudaStream stream, List<Map<String, Tensor>> inputs, Path out) {
    List<ResidentCall> calls =
        inputs.stream().map(each -> new ResidentCall(Gpu.get(), plan, each)).toList();
    Runnable pass =
        () -> {
          for (ResidentCall call : calls) {
            call.enqueue(stream.handle());
          }
          plan.synchronize(stream.handle());
        };
    List<Double> passes = DoubleStream.generate(() -> millis(pass)).limit(PASSES).boxed().toList();
    Npz.write(out.resolve("y1.npz"), calls.get(0).outputs());
    Npz.write(out.resolve("y2.npz"), calls.get(1).outputs());
    calls.forEach(ResidentCall::close);
    return passes;
  }

  private static double alone(Path model, Path out, Path inputs) throws IOException {
    Path folder = out.resolve(inputs.getFileName() + ".plan");
    try (TimedPlan own = new TimedPlan(new CudaProvider.Tuned(), model, inputs, BUDGET, folder)) {
      return Quantiles.median(DoubleStream.generate(own).limit(DEVICE_RUNS));
    }
  }

  private static Call each(DevicePlan plan, CudaStream stream, Map<String, Tensor> inputs) {
    double first = millis(() -> plan.run(inputs).close());
    double second = millis(() -> plan.run(inputs).close());
    try (ResidentCall call = new ResidentCall(Gpu.get(), plan, inputs);
        CudaEvent begin = CudaEvent.forTiming(Gpu.get());
        CudaEvent end = CudaEvent.forTiming(Gpu.get())) {
      DoubleStream runs =
          DoubleStream.generate(
              () -> {
                begin.record(stream.handle());
                call.enqueue(stream.handle());
                end.record(stream.handle());
                return end.millisSince(begin);
              });
      return new Call(first, second, Quantiles.median(runs.limit(DEVICE_RUNS)));
    }
  }

  private static double millis(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e6;
  }
}
