package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Prefetches;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.tensor.Tensor;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** One implementation for each step, captured over an arena of its own with noise for inputs. */
public final class Arrangement implements AutoCloseable {
  /** Which of the overlaps between kernels are on. */
  public record Manner(boolean early, boolean prefetches) {}

  private final List<Implementation> steps;
  private final Prefetches prefetches;
  private final CudaStream stream;
  private final Weights.Lease lease;
  private final DeviceMemory arena;
  private final CudaGraph graph;

  Arrangement(
      Backend backend,
      MeasuringStream instruments,
      Weights weights,
      Schedule schedule,
      List<Implementation> steps,
      Manner manner) {
    this.steps = steps;
    Collection<View> inputs = schedule.inputs().values();
    this.stream = instruments.stream;
    this.arena = new DeviceMemory(backend.gpu());
    List<Launch> launches = steps.stream().flatMap(step -> step.launches().stream()).toList();
    this.lease = weights.lease(launches);
    try {
      MemoryPlan memory = MemoryPlan.of(launches);
      // The plan may reuse an input's place in the arena, so inputs get places of their own.
      Map<Buffer, Long> offsets = new HashMap<>(memory.offsets());
      long end = memory.bytes();
      for (View input : inputs) {
        offsets.put(input.buffer(), end);
        end += MemoryPlan.aligned(input.buffer().bytes());
      }
      arena.reserve(end);
      MemoryPlan layout = new MemoryPlan(offsets, end);
      ToLongFunction<Buffer> addresses =
          b -> Weights.holds(b) ? weights.address(b) : arena.address() + layout.offset(b);
      Map<Buffer, Tensor> contents = new HashMap<>();
      schedule.steps().forEach(step -> contents.putAll(step.operation().trialContents()));
      for (View input : inputs) {
        instruments.fillInput(input.buffer(), addresses.applyAsLong(input.buffer()), 1, contents);
      }
      this.prefetches = manner.prefetches ? new Prefetches(launches, addresses) : Prefetches.NONE;
      this.graph =
          stream.capture(
              () ->
                  steps.forEach(
                      s -> s.enqueue(stream.handle(), addresses, manner.early, prefetches)));
      launch();
    } catch (RuntimeException e) {
      arena.close();
      lease.close();
      throw e;
    }
  }

  public List<Implementation> steps() {
    return steps;
  }

  public boolean prefetches() {
    return !prefetches.isEmpty();
  }

  void launch() {
    graph.launch(stream.handle());
  }

  @Override
  public void close() {
    graph.close();
    arena.close();
    lease.close();
  }
}
