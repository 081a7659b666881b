package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentLinkedDeque;

/**
 * Host memory for calls' outputs. Touching fresh pages costs several times as much as the transfer,
 * so the memory of large outputs serves again once their caller has closed them.
 */
final class OutputMemory {
  /** Below this, fresh memory costs less than making all threads give up the old. */
  private static final long MIN_RECYCLED_BYTES = 128 << 10;

  private static final int MAX_IDLE_BLOCKS = Engine.MAX_CONTEXTS;

  /** The garbage collector frees a block that is neither here nor behind a tensor. */
  private final Deque<MemorySegment> idle = new ConcurrentLinkedDeque<>();

  /** Returns tensors of the views' types, with any content. After closing, they throw. */
  @SuppressWarnings("MustBeClosedChecker") // The caller closes the arena, with the tensors.
  Tensors allocate(SequencedMap<String, View> views) {
    long bytes = views.values().stream().mapToLong(v -> MemoryPlan.aligned(bytes(v))).sum();
    SequencedMap<String, Tensor> tensors = new LinkedHashMap<>();
    if (bytes < MIN_RECYCLED_BYTES) {
      views.forEach((name, v) -> tensors.put(name, Tensor.zeros(v.type().dataType(), v.shape())));
      return Tensors.of(tensors);
    }
    MemorySegment block = take(bytes);
    Arena use = Arena.ofShared();
    // The action also keeps the block reachable for as long as any tensor is.
    MemorySegment rest = block.reinterpret(use, _ -> keep(block));
    for (Map.Entry<String, View> output : views.entrySet()) {
      View view = output.getValue();
      MemorySegment data = rest.asSlice(0, bytes(view));
      tensors.put(output.getKey(), Tensor.wrap(view.type().dataType(), view.shape(), data));
      rest = rest.asSlice(MemoryPlan.aligned(bytes(view)));
    }
    return Tensors.of(tensors, use::close);
  }

  private static long bytes(View view) {
    return view.shape().size() * view.type().bytes();
  }

  private MemorySegment take(long bytes) {
    for (int tries = 0; tries < MAX_IDLE_BLOCKS; tries++) {
      MemorySegment block = idle.pollFirst();
      if (block == null) {
        break;
      }
      if (block.byteSize() >= bytes && block.byteSize() <= 2 * bytes) {
        return block;
      }
      idle.addLast(block);
    }
    return Arena.ofAuto().allocate(bytes, MemoryPlan.aligned(1));
  }

  private void keep(MemorySegment block) {
    idle.addFirst(block);
    while (idle.size() > MAX_IDLE_BLOCKS) {
      idle.pollLast();
    }
  }

  void clear() {
    idle.clear();
  }
}
