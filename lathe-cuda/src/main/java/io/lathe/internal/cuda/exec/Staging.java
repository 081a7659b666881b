package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.PinnedMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/** Moves a call's tensors between the caller's memory and the GPU, through one pinned buffer. */
final class Staging implements AutoCloseable {
  /** One core copies far more slowly than the bus, so large tensors go in pieces, in parallel. */
  private static final long PIECE_BYTES = 2 << 20;

  /** Host memory and its counterpart on the GPU. */
  record Transfer(MemorySegment host, long address) {}

  private final PinnedMemory pinned;
  private final CudaStream stream;

  Staging(Gpu gpu, CudaStream stream) {
    this.pinned = new PinnedMemory(gpu);
    this.stream = stream;
  }

  /** Uploads, runs {@code work}, which queues on the same stream, downloads, and waits for all. */
  void around(List<Transfer> inputs, Runnable work, List<Transfer> outputs) {
    // The stream has read all inputs before it writes any output, so they can share the buffer.
    MemorySegment buffer = pinned.reserve(Math.max(bytes(inputs), bytes(outputs)));
    long offset = 0;
    for (Transfer input : inputs) {
      upload(input, buffer.asSlice(offset, input.host.byteSize()));
      offset += MemoryPlan.aligned(input.host.byteSize());
    }
    work.run();
    List<MemorySegment> arrived = new ArrayList<>();
    offset = 0;
    for (Transfer output : outputs) {
      arrived.add(buffer.asSlice(offset, output.host.byteSize()));
      stream.download(output.address, arrived.getLast());
      offset += MemoryPlan.aligned(output.host.byteSize());
    }
    stream.synchronize();
    for (int i = 0; i < outputs.size(); i++) {
      copy(arrived.get(i), outputs.get(i).host);
    }
  }

  private static void copy(MemorySegment from, MemorySegment to) {
    LongStream.range(0, Math.ceilDiv(from.byteSize(), PIECE_BYTES))
        .parallel()
        .map(piece -> piece * PIECE_BYTES)
        .forEach(
            start ->
                MemorySegment.copy(
                    from, start, to, start, Math.min(PIECE_BYTES, from.byteSize() - start)));
  }

  private static long bytes(List<Transfer> transfers) {
    return transfers.stream().mapToLong(t -> MemoryPlan.aligned(t.host.byteSize())).sum();
  }

  private void upload(Transfer input, MemorySegment buffer) {
    long size = buffer.byteSize();
    // Memory from a confined arena can be read by the caller's thread alone.
    boolean parallel =
        size > PIECE_BYTES && input.host.isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}));
    List<CompletableFuture<MemorySegment>> pieces = new ArrayList<>();
    for (long start = 0; start < size; start += PIECE_BYTES) {
      MemorySegment from = input.host.asSlice(start, Math.min(PIECE_BYTES, size - start));
      MemorySegment to = buffer.asSlice(start, from.byteSize());
      pieces.add(
          parallel
              ? CompletableFuture.supplyAsync(() -> to.copyFrom(from))
              : CompletableFuture.completedFuture(to.copyFrom(from)));
    }
    try {
      for (int i = 0; i < pieces.size(); i++) {
        stream.upload(Workers.join(pieces.get(i)), input.address + i * PIECE_BYTES);
      }
    } finally {
      // After a failure no piece may still be writing when the buffer is used again, or freed.
      pieces.forEach(piece -> piece.exceptionally(_ -> MemorySegment.NULL).join());
    }
  }

  @Override
  public void close() {
    pinned.close();
  }
}
