package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.PinnedMemory;
import io.lathe.internal.cuda.exec.TransferPlan.Move;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/**
 * Moves a call's tensors between the caller's memory and the GPU, through one pinned buffer.
 *
 * <p>The host's copies overlap the transfers. A call in slices transfers on two streams of its own,
 * so that the next slice's upload and the last one's download also overlap the kernels.
 */
final class Staging implements AutoCloseable {
  private final Gpu gpu;
  private final PinnedMemory pinned;
  private final CudaStream kernels;

  /** For uploads and for downloads; made when a call first needs them, as the events are. */
  private final List<CudaStream> lanes = new ArrayList<>();

  /** The first orders the streams. Each later one marks the arrival of a transfer. */
  private final List<CudaEvent> events = new ArrayList<>();

  Staging(Gpu gpu, CudaStream kernels) {
    this.gpu = gpu;
    this.pinned = new PinnedMemory(gpu);
    this.kernels = kernels;
  }

  /**
   * Runs a call to its end. After a failure, the caller must {@link #drain} before the next.
   *
   * @param launch queues one stage on the kernels' stream
   * @param allocate is called while the GPU works, which hides its time
   */
  Tensors run(
      TransferPlan transfers,
      long arena,
      Map<String, Tensor> inputs,
      Consumer<TransferPlan.Stage> launch,
      Supplier<Tensors> allocate) {
    MemorySegment buffer = pinned.reserve(transfers.pinnedBytes());
    List<TransferPlan.Stage> stages = transfers.stages();
    boolean sliced = stages.size() > 1;
    CudaStream up = sliced ? lane(0) : kernels;
    CudaStream down = sliced ? lane(1) : kernels;
    List<Move> uploads = transfers.uploads();
    List<Move> downloads = transfers.downloads();
    int window = transfers.window();
    IntConsumer download =
        index -> {
          Move move = downloads.get(index);
          down.download(arena + move.inArena(), buffer.asSlice(move.inPinned(), move.bytes()));
          if (index + 1 < downloads.size()) {
            arrival(index % window).record(down.handle());
          }
        };
    int fetched = 0;
    // What is still queued for the kernels may be using the arena.
    order(kernels, up);
    try (HostCopies copies = copies(uploads, inputs, buffer, true)) {
      copies.release(Math.min(window, uploads.size()));
      int sent = 0;
      for (int stage = 0; stage < stages.size(); stage++) {
        for (; sent < uploads.size() && uploads.get(sent).stage() == stage; sent++) {
          Move move = uploads.get(sent);
          copies.await(sent + 1);
          up.upload(buffer.asSlice(move.inPinned(), move.bytes()), arena + move.inArena());
          if (sent + window < uploads.size()) {
            arrival(sent % window).record(up.handle());
          }
          // Half of the window is on the bus while the other half is filled.
          int old = sent - window / 2;
          if (old >= 0 && old + window < uploads.size()) {
            arrival(old % window).synchronize();
            copies.release(old + window + 1);
          }
        }
        order(up, kernels);
        launch.accept(stages.get(stage));
        order(kernels, down);
        while (fetched < Math.min(window, downloads.size())
            && downloads.get(fetched).stage() == stage) {
          download.accept(fetched++);
        }
      }
    }
    Tensors outputs = allocate.get();
    try (HostCopies copies = copies(downloads, outputs.asMap(), buffer, false)) {
      for (int arrived = 1; arrived < downloads.size(); arrived++) {
        arrival((arrived - 1) % window).synchronize();
        copies.release(arrived);
        if (fetched < downloads.size() && arrived >= window / 2) {
          copies.await(fetched - window + 1);
          download.accept(fetched++);
        }
      }
      // This stream has waited for the other two.
      down.synchronize();
      copies.release(downloads.size());
      copies.await(downloads.size());
    }
    return outputs;
  }

  void makeRoom(TransferPlan transfers) {
    pinned.reserve(transfers.pinnedBytes());
  }

  /** Waits for the transfers on its own streams. */
  void drain() {
    lanes.forEach(CudaStream::synchronize);
  }

  private static HostCopies copies(
      List<Move> moves, Map<String, Tensor> tensors, MemorySegment buffer, boolean inward) {
    List<HostCopies.Span> spans = new ArrayList<>(moves.size());
    for (Move move : moves) {
      Tensor tensor = Objects.requireNonNull(tensors.get(move.tensor()), move.tensor());
      MemorySegment own = tensor.data().asSlice(move.inTensor(), move.bytes());
      MemorySegment staged = buffer.asSlice(move.inPinned(), move.bytes());
      spans.add(inward ? new HostCopies.Span(own, staged) : new HostCopies.Span(staged, own));
    }
    return new HostCopies(spans);
  }

  /** A wait holds to the mark as it was then, so one event serves for all. */
  private void order(CudaStream first, CudaStream then) {
    if (first.handle() != then.handle()) {
      event(0).record(first.handle());
      event(0).holdBack(then.handle());
    }
  }

  private CudaStream lane(int index) {
    while (lanes.size() <= index) {
      lanes.add(new CudaStream(gpu));
    }
    return lanes.get(index);
  }

  private CudaEvent arrival(int place) {
    return event(1 + place);
  }

  private CudaEvent event(int index) {
    while (events.size() <= index) {
      events.add(CudaEvent.forOrdering(gpu));
    }
    return events.get(index);
  }

  /** Frees what the next call can make again. */
  @Override
  public void close() {
    pinned.close();
    events.forEach(CudaEvent::close);
    events.clear();
    lanes.forEach(CudaStream::close);
    lanes.clear();
  }
}
