package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentLinkedDeque;

/**
 * Host memory for calls' outputs. Touching fresh pages costs several times as much as the transfer,
 * so the memory of large outputs serves again once their caller has closed them.
 *
 * <p>First the closed tensors must be made to throw, which takes a handshake with all of the JVM's
 * threads. That is left to the next call, which has the time while the GPU works.
 */
final class OutputMemory {
  /** Below this, fresh memory costs less than making all threads give up the old. */
  private static final long MIN_RECYCLED_BYTES = 128 << 10;

  private static final long MIN_PREPARED_BYTES = 2 << 20;
  private static final int MAX_PREPARED_BLOCKS = 6;

  /** Memory whose tensors are closed, and the arena through which they can still be read. */
  private record Idle(MemorySegment block, Arena use) {}

  /** The garbage collector frees a block that is neither here nor behind a tensor. */
  private final Deque<Idle> idle = new ConcurrentLinkedDeque<>();

  private volatile int maxIdle = Engine.MAX_CONTEXTS;

  /** Sets blocks aside for outputs up to these, so that a call of a new size finds one. */
  // The call that takes a block closes its arena.
  @SuppressWarnings("MustBeClosedChecker")
  void prepare(SequencedMap<String, View> largest) {
    maxIdle = Engine.MAX_CONTEXTS + MAX_PREPARED_BLOCKS;
    long most = MIN_PREPARED_BYTES << (MAX_PREPARED_BLOCKS - 1);
    for (long size = Math.min(bytes(largest), most); size >= MIN_PREPARED_BYTES; size /= 2) {
      keep(new Idle(fresh(size), Arena.ofShared()));
    }
  }

  /** Returns tensors of the views' types, with any content. They never show another call's. */
  // The call that takes the block next closes the arena, and the fence is there to hold the block.
  @SuppressWarnings({"MustBeClosedChecker", "ReachabilityFenceUsage"})
  Tensors allocate(SequencedMap<String, View> views) {
    long bytes = bytes(views);
    SequencedMap<String, Tensor> tensors = new LinkedHashMap<>();
    if (bytes < MIN_RECYCLED_BYTES) {
      views.forEach((name, v) -> tensors.put(name, Tensor.zeros(v.type().dataType(), v.shape())));
      return Tensors.of(tensors);
    }
    MemorySegment block = take(bytes);
    Arena use = Arena.ofShared();
    // The action keeps the block reachable for as long as any tensor is.
    MemorySegment rest = block.reinterpret(use, _ -> Reference.reachabilityFence(block));
    for (Map.Entry<String, View> output : views.entrySet()) {
      View view = output.getValue();
      MemorySegment data = rest.asSlice(0, bytes(view));
      tensors.put(output.getKey(), Tensor.wrap(view.type().dataType(), view.shape(), data));
      rest = rest.asSlice(MemoryPlan.aligned(bytes(view)));
    }
    return Tensors.of(tensors, () -> keep(new Idle(block, use)));
  }

  private static long bytes(SequencedMap<String, View> views) {
    long bytes = 0;
    for (View view : views.values()) {
      bytes += MemoryPlan.aligned(bytes(view));
    }
    return bytes;
  }

  private static long bytes(View view) {
    return view.shape().size() * view.type().bytes();
  }

  private MemorySegment take(long bytes) {
    for (int tries = 0; tries < maxIdle; tries++) {
      Idle old = idle.pollFirst();
      if (old == null) {
        break;
      }
      if (old.block.byteSize() < bytes || old.block.byteSize() > 2 * bytes) {
        idle.addLast(old);
      } else if (revoke(old.use)) {
        return old.block;
      }
    }
    return fresh(bytes);
  }

  private static MemorySegment fresh(long bytes) {
    return Arena.ofAuto().allocate(bytes, MemoryPlan.aligned(1));
  }

  private static boolean revoke(Arena use) {
    try {
      use.close();
      return true;
    } catch (IllegalStateException stillReadByNativeCode) {
      return false;
    }
  }

  private void keep(Idle block) {
    idle.addFirst(block);
    while (idle.size() > maxIdle) {
      idle.pollLast();
    }
  }

  void clear() {
    idle.clear();
  }
}
