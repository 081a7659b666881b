package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.StructMemory;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** All that a call writes to, for any of a plan's programs. It serves one thread at a time. */
final class Context implements AutoCloseable {
  /** What a call from the host has left. After a failure, the outputs are not to be used. */
  record Outcome(Tensors outputs, Optional<CallStatus.Failure> failure) {}

  private final CudaStream stream;
  private final Staging staging;
  private final DeviceMemory arena;
  private final DeviceMemory counters;
  private final CallStatus status;
  private final StructMemory structs = new StructMemory();

  /** The end of the last call that was queued on a caller's stream. */
  private final CudaEvent lastCall;

  /** Whether that call may not have ended yet. */
  private boolean queued;

  Context(Gpu gpu) {
    this.stream = new CudaStream(gpu);
    this.staging = new Staging(gpu, stream);
    this.arena = new DeviceMemory(gpu);
    this.counters = new DeviceMemory(gpu);
    this.status = new CallStatus(gpu);
    try {
      counters.reserve(new Buffer.Counters().bytes());
      stream.zero(counters.address(), counters.bytes());
      stream.synchronize();
      this.lastCall = CudaEvent.forOrdering(gpu);
    } catch (RuntimeException e) {
      status.close();
      counters.close();
      stream.close();
      throw e;
    }
  }

  /** Returns a stream that is idle between calls. */
  CudaStream stream() {
    return stream;
  }

  StructMemory structs() {
    return structs;
  }

  long arena() {
    return arena.address();
  }

  long counters() {
    return counters.address();
  }

  /** Returns the address of the status of calls from the host. */
  long status() {
    return status.address();
  }

  /** Any thread may ask. */
  long bytes() {
    return arena.bytes() + counters.bytes();
  }

  /** An arena that has been too small once grows by half at least, so that it seldom does. */
  void makeRoom(long bytes) {
    if (bytes > arena.bytes()) {
      drain();
      arena.grow(bytes);
    }
  }

  void makeRoom(TransferPlan transfers) {
    makeRoom(transfers.arenaBytes());
    staging.makeRoom(transfers);
  }

  /** Runs a call to its end, from host memory to host memory. */
  Outcome run(HostCall call, Map<String, Tensor> inputs, Supplier<Tensors> allocate) {
    TransferPlan transfers = call.transfers();
    makeRoom(transfers.arenaBytes());
    if (queued) {
      lastCall.holdBack(stream.handle());
    }
    try {
      Tensors outputs =
          staging.run(transfers, arena(), inputs, stage -> call.launch(stage, this), allocate);
      queued = false;
      return new Outcome(outputs, status.take());
    } catch (RuntimeException | Error e) {
      drain();
      var _ = status.take();
      throw e;
    }
  }

  /** The context's memory is still in use, so work on another stream must not overtake a call. */
  void follow(long stream) {
    lastCall.holdBack(stream);
  }

  /** Makes all later work of this context follow what is now queued on a caller's stream. */
  void lead(long stream) {
    queued = true;
    lastCall.record(stream);
  }

  /** Waits for what {@link #lead} has last marked, and throws if the GPU has failed. */
  void synchronize() {
    lastCall.synchronize();
  }

  /** Queues a call on a caller's stream, which already {@link #follow follows} the last. */
  void enqueue(Executable program, Map<Buffer, Long> edges, long on, long statusAt) {
    makeRoom(program.arenaBytes());
    queued = true;
    program.launch(this, 0, on, edges, statusAt);
    program.spoilIfFailed(this, on, edges, statusAt);
    lead(on);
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
    quietly(staging::drain);
  }

  private static void quietly(Runnable wait) {
    try {
      wait.run();
    } catch (CudaException alreadyReported) {
      // The GPU has failed and runs nothing more. The call that met that has thrown it.
    }
  }

  @Override
  public void close() {
    shrink();
    status.close();
    counters.close();
    lastCall.close();
    stream.close();
  }
}
