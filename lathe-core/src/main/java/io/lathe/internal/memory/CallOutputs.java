package io.lathe.internal.memory;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the outputs of one call on the CPU. Their memory is freed when the caller closes them, or
 * else once nothing refers to them. Closing this before {@link #finish} frees it at once.
 */
public final class CallOutputs implements AutoCloseable {
  /**
   * So much of a call's outputs is left to the garbage collector. To free memory sooner takes a
   * handshake with all of the JVM's threads, which would limit the rate of short calls.
   */
  private static final long COLLECTED_BYTES = 64 << 10;

  private static final long ALIGNMENT = 64;

  private final Map<String, Tensor> tensors = new LinkedHashMap<>();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final List<Runnable> releases = new ArrayList<>();
  private @Nullable Arena arena;
  private long collectedBytes;
  private long ownedBytes;
  private boolean finished;

  /** Adds a copy of a tensor, and returns it. */
  public Tensor copy(String name, Tensor view) {
    long bytes = view.data().byteSize();
    if (collectedBytes + bytes <= COLLECTED_BYTES) {
      collectedBytes += bytes;
      return add(name, view.copy());
    }
    long block = NativeMemory.allocate(bytes + ALIGNMENT);
    long start = (block + ALIGNMENT - 1) & -ALIGNMENT;
    Tensor copy = own(name, view, start, () -> NativeMemory.free(block));
    copy.data().copyFrom(view.data());
    return copy;
  }

  /** Adds a tensor without copying it, and takes over freeing its memory. */
  public Tensor adopt(String name, Tensor view, Runnable release) {
    return own(name, view, view.data().address(), release);
  }

  // The arena is closed with the outputs. Its action, and so each segment, keeps this reachable.
  @SuppressWarnings({"MustBeClosedChecker", "ReachabilityFenceUsage"})
  private Tensor own(String name, Tensor like, long address, Runnable release) {
    releases.add(release);
    if (arena == null) {
      arena = Arena.ofShared();
    }
    long bytes = like.data().byteSize();
    ownedBytes += bytes;
    MemorySegment data =
        MemorySegment.ofAddress(address)
            .reinterpret(bytes, arena, _ -> Reference.reachabilityFence(this));
    return add(name, Tensor.wrap(like.dataType(), like.shape(), data));
  }

  private Tensor add(String name, Tensor tensor) {
    tensors.put(name, tensor.dataType() == DataType.STRING ? tensor : tensor.until(closed));
    return tensor;
  }

  /** Returns the outputs, in the order in which they were added. */
  public Tensors finish() {
    OpenOutputs.pace(collectedBytes);
    Arena access = arena;
    if (access == null) {
      return Tensors.of(tensors, () -> closed.set(true));
    }
    Cleaner.Cleanable memory = OpenOutputs.register(this, ownedBytes, List.copyOf(releases));
    finished = true;
    return Tensors.of(
        tensors,
        () -> {
          closed.set(true);
          if (revoke(access)) {
            memory.clean();
          }
        });
  }

  /** While another call has an output for its input, the memory is left to the collector. */
  private static boolean revoke(Arena access) {
    try {
      access.close();
      return true;
    } catch (IllegalStateException held) {
      return false;
    }
  }

  @Override
  public void close() {
    if (!finished) {
      finished = true;
      releases.forEach(Runnable::run);
    }
  }
}
