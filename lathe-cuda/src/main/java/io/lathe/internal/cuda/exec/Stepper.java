package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.PinnedMemory;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A copy of a program whose steps can be queued one at a time, on a call's real inputs. The program
 * itself is one graph, which does not tell where a step ends.
 */
public final class Stepper implements AutoCloseable {
  private final List<Implementation> steps = new ArrayList<>();
  private final List<Runnable> uploads = new ArrayList<>();
  private final List<Runnable> downloads = new ArrayList<>();

  /** What is to be freed, the latest first. */
  private final Deque<Runnable> releases = new ArrayDeque<>();

  private final CudaStream stream;
  private final Weights weights;
  private final DeviceMemory arena;
  private final MemoryPlan memory;
  private final Prefetches prefetches;

  public Stepper(Backend backend, Program program, Map<String, Tensor> inputs) {
    this.stream = new CudaStream(backend.gpu());
    releases.push(stream::close);
    try {
      Modules modules = backend.newModules();
      releases.push(modules::close);
      List<String> variants = program.variants();
      for (Step step : program.steps()) {
        Implementation built =
            Implementation.chosen(
                step.operation(), variants.get(steps.size()), backend.catalog(), modules);
        steps.add(built);
        releases.push(built::close);
      }
      List<Launch> launches = launches().stream().flatMap(List::stream).toList();
      this.weights = new Weights(backend.gpu());
      releases.push(weights.lease(launches)::close);
      this.prefetches = new Prefetches(launches, weights::address);
      this.memory = MemoryPlan.of(launches);
      this.arena = DeviceMemory.allocate(backend.gpu(), memory.bytes());
      releases.push(arena::close);
      PinnedMemory pinned = new PinnedMemory(backend.gpu());
      releases.push(pinned::close);
      stage(pinned, inputs);
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  private void stage(PinnedMemory pinned, Map<String, Tensor> inputs) {
    List<Buffer.Edge> edges =
        memory.offsets().keySet().stream()
            .filter(buffer -> buffer instanceof Buffer.Edge && buffer.bytes() > 0)
            .map(Buffer.Edge.class::cast)
            .toList();
    MemorySegment all =
        pinned.reserve(edges.stream().mapToLong(edge -> MemoryPlan.aligned(edge.bytes())).sum());
    long offset = 0;
    for (Buffer.Edge edge : edges) {
      MemorySegment staged = all.asSlice(offset, edge.bytes());
      offset += MemoryPlan.aligned(edge.bytes());
      if (edge.isInput()) {
        staged.copyFrom(Objects.requireNonNull(inputs.get(edge.name()), edge.name()).data());
        uploads.add(() -> stream.upload(staged, address(edge)));
      } else {
        downloads.add(() -> stream.download(address(edge), staged));
      }
    }
  }

  public CudaStream stream() {
    return stream;
  }

  /** Returns the launches of each step. */
  public List<List<Launch>> launches() {
    return steps.stream().map(Implementation::launches).toList();
  }

  public void upload() {
    uploads.forEach(Runnable::run);
  }

  /** Queues a step, to start only when the one before it has ended. */
  public void enqueue(int step) {
    steps.get(step).enqueue(stream.handle(), this::address, false, prefetches);
  }

  public void download() {
    downloads.forEach(Runnable::run);
  }

  private long address(Buffer buffer) {
    return Weights.holds(buffer)
        ? weights.address(buffer)
        : arena.address() + memory.offset(buffer);
  }

  /** Frees all that it holds. The caller has waited for the stream. */
  @Override
  public void close() {
    while (!releases.isEmpty()) {
      releases.pop().run();
    }
  }
}
