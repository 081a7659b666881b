package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Staging.Transfer;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** All that a call writes to, for any of a plan's programs. It serves one thread at a time. */
final class Context implements AutoCloseable {
  private final CudaStream stream;
  private final Staging staging;
  private final DeviceMemory arena;
  private final DeviceMemory counters;

  /** The end of the last call that was queued on a caller's stream. */
  private final CudaEvent lastCall;

  Context(Gpu gpu) {
    this.stream = new CudaStream(gpu);
    this.staging = new Staging(gpu, stream);
    this.arena = new DeviceMemory(gpu);
    this.counters = new DeviceMemory(gpu);
    try {
      counters.reserve(new Buffer.Counters().bytes());
      stream.zero(counters.address(), counters.bytes());
      stream.synchronize();
      this.lastCall = CudaEvent.forOrdering(gpu);
    } catch (RuntimeException e) {
      counters.close();
      stream.close();
      throw e;
    }
  }

  /** Returns a stream that is idle between calls. */
  CudaStream stream() {
    return stream;
  }

  long arena() {
    return arena.address();
  }

  long counters() {
    return counters.address();
  }

  /** Any thread may ask. */
  long bytes() {
    return arena.bytes() + counters.bytes();
  }

  void makeRoomFor(Program program) {
    if (program.memory().bytes() > arena.bytes()) {
      drain();
      arena.reserve(program.memory().bytes());
    }
  }

  /** Runs a call to its end, from host memory to host memory. */
  void run(Program program, Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
    makeRoomFor(program);
    lastCall.holdBack(stream.handle());
    try {
      staging.around(
          transfers(program, program.schedule().inputs(), inputs),
          () -> program.launch(this, stream.handle(), Map.of()),
          transfers(program, program.schedule().outputs(), outputs));
    } catch (RuntimeException e) {
      drain();
      throw e;
    }
  }

  /** Queues a call on a caller's stream. */
  void enqueue(Program program, Map<Buffer, Long> edges, long on) {
    makeRoomFor(program);
    // The arena is still in use, so a call on another stream must not overtake the last.
    lastCall.holdBack(on);
    program.launch(this, on, edges);
    lastCall.record(on);
  }

  /**
   * Waits for the calls that were queued on callers' streams. Any thread may: unlike a wait for the
   * context's own stream, this cannot spoil a capture.
   */
  void awaitQueuedCalls() {
    quietly(lastCall::synchronize);
  }

  /** Frees the memory that the next call can allocate again. */
  void shrink() {
    drain();
    arena.close();
    staging.close();
  }

  private void drain() {
    awaitQueuedCalls();
    quietly(stream::synchronize);
  }

  private static void quietly(Runnable wait) {
    try {
      wait.run();
    } catch (CudaException alreadyReported) {
      // The GPU has failed and runs nothing more. The call that met that has thrown it.
    }
  }

  private List<Transfer> transfers(
      Program program, Map<String, View> edges, Map<String, Tensor> tensors) {
    List<Transfer> transfers = new ArrayList<>();
    edges.forEach(
        (name, view) -> {
          // An empty tensor, or an input that nothing reads, has no place in the arena.
          Long offset = program.memory().offsets().get(view.buffer());
          Tensor tensor = tensors.get(name);
          if (offset != null && tensor != null) {
            transfers.add(new Transfer(tensor.data(), arena.address() + offset));
          }
        });
    return transfers;
  }

  @Override
  public void close() {
    shrink();
    counters.close();
    lastCall.close();
    stream.close();
  }
}
