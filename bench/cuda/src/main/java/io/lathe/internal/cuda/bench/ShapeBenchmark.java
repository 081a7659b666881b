package io.lathe.internal.cuda.bench;

import io.lathe.bundle.Bundle;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.machine.ProcessMemory;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.util.Stopwatch;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * {@code BUNDLE X.npz LENGTHS THREADS}: calls a text model once with each sequence length from 1 to
 * {@code LENGTHS}, in a shuffled order, and prints what first calls cost and how memory moves.
 */
public final class ShapeBenchmark {
  private static final int ROWS = 5;
  private static final double MIB = 1 << 20;

  private ShapeBenchmark() {}

  public static void main(String[] args) {
    Map<String, Tensor> sample = Npz.read(Path.of(args[1])).asMap();
    List<Integer> lengths =
        new ArrayList<>(IntStream.rangeClosed(1, Integer.parseInt(args[2])).boxed().toList());
    Collections.shuffle(lengths, new Random(1));
    try (DevicePlan plan = (DevicePlan) Bundle.open(Path.of(args[0]));
        ExecutorService callers = Executors.newFixedThreadPool(Integer.parseInt(args[3]))) {
      plan.run(sample).close();
      System.out.println(
          "lengths  median ms  worst ms  plan MiB  device MiB  heap MiB  resident MiB");
      for (int row = 0; row < ROWS; row++) {
        int end = lengths.size() * (row + 1) / ROWS;
        double[] millis =
            lengths.subList(lengths.size() * row / ROWS, end).stream()
                .map(
                    length ->
                        CompletableFuture.supplyAsync(
                            () -> firstCall(plan, sample, length), callers))
                .toList()
                .stream()
                .mapToDouble(CompletableFuture::join)
                .sorted()
                .toArray();
        ManagementFactory.getMemoryMXBean().gc();
        System.out.printf(
            "%7d %10.0f %9.0f %9.0f %11.0f %9.0f %13.0f%n",
            end,
            Quantiles.median(DoubleStream.of(millis)),
            millis[millis.length - 1],
            plan.deviceBytes() / MIB,
            Gpu.get().usedBytes() / MIB,
            ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / MIB,
            Objects.requireNonNullElse(ProcessMemory.resident(), 0L) / MIB);
      }
    }
  }

  private static double firstCall(DevicePlan plan, Map<String, Tensor> sample, int length) {
    Map<String, Tensor> inputs = new HashMap<>();
    sample.forEach((name, tensor) -> inputs.put(name, stretch(tensor, length)));
    return Stopwatch.millis(() -> plan.run(inputs).close());
  }

  /** Returns one sequence of this length, which repeats the tensor's elements. */
  private static Tensor stretch(Tensor tensor, int length) {
    Tensor stretched = Tensor.zeros(tensor.dataType(), Shape.of(1, length));
    MemorySegment from = tensor.data();
    MemorySegment to = stretched.data();
    for (long at = 0; at < to.byteSize(); at += from.byteSize()) {
      MemorySegment.copy(from, 0, to, at, Math.min(from.byteSize(), to.byteSize() - at));
    }
    return stretched;
  }
}
