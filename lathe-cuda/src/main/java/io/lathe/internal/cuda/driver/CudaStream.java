package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A queue of GPU work that does not wait for the default stream. */
public final class CudaStream implements AutoCloseable {
  private static final int NON_BLOCKING = 1;

  /** Lets other threads allocate and load modules while this stream is being captured. */
  private static final int CAPTURE_RELAXED = 2;

  private static final int CAPTURE_ATTEMPTS = 8;

  /**
   * Captures take turns: a library call keeps its arguments in its descriptors, and cuDNN's own
   * streams belong to one capture until that ends.
   */
  private static final ReentrantLock CAPTURING = new ReentrantLock();

  private final Gpu gpu;
  private final long handle;

  public CudaStream(Gpu gpu) {
    this.gpu = gpu;
    this.handle = gpu.create("cuStreamCreate", NON_BLOCKING);
  }

  public long handle() {
    return handle;
  }

  public void upload(MemorySegment pinned, long address) {
    gpu.call("cuMemcpyHtoDAsync_v2", address, pinned, pinned.byteSize(), handle);
  }

  public void download(long address, MemorySegment pinned) {
    gpu.call("cuMemcpyDtoHAsync_v2", pinned, address, pinned.byteSize(), handle);
  }

  public void copy(long from, long to, long bytes) {
    gpu.call("cuMemcpyDtoDAsync_v2", to, from, bytes, handle);
  }

  public void zero(long address, long bytes) {
    gpu.call("cuMemsetD8Async", address, 0, bytes, handle);
  }

  public void synchronize() {
    gpu.call("cuStreamSynchronize", handle);
  }

  /**
   * Returns, as a graph, the work that {@code work} queues on this stream. Nothing runs yet. Any
   * thread that waits for the whole device spoils a capture, so {@code work} may be run again.
   */
  public CudaGraph capture(Runnable work) {
    CAPTURING.lock();
    try {
      return captureAlone(work);
    } finally {
      CAPTURING.unlock();
    }
  }

  private CudaGraph captureAlone(Runnable work) {
    for (int attempt = 1; ; attempt++) {
      gpu.call("cuStreamBeginCapture_v2", handle, CAPTURE_RELAXED);
      RuntimeException failure = onFreshThread(work);
      long graph;
      try {
        graph = endCapture();
      } catch (CudaException spoilt) {
        if (attempt < CAPTURE_ATTEMPTS) {
          continue;
        }
        throw failure != null ? failure : spoilt;
      }
      if (failure != null) {
        gpu.release("cuGraphDestroy", graph);
        throw failure;
      }
      return new CudaGraph(gpu, graph);
    }
  }

  /**
   * Runs work to its end, and returns what it threw. A library remembers a spoilt capture as the
   * calling thread's last error and then fails all of its calls, so no thread of a caller is used.
   */
  private static @Nullable RuntimeException onFreshThread(Runnable work) {
    try {
      CompletableFuture.runAsync(work, Thread.ofPlatform().name("lathe-capture").daemon()::start)
          .join();
      return null;
    } catch (CompletionException e) {
      return e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** During a capture, returns the graph's node for the kernel that was queued last. */
  public long lastNode() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment status = arena.allocate(JAVA_LONG);
      MemorySegment nodes = arena.allocate(JAVA_LONG);
      MemorySegment edges = arena.allocate(JAVA_LONG);
      MemorySegment count = arena.allocate(JAVA_LONG);
      if (gpu.has("cuStreamGetCaptureInfo_v3")) {
        gpu.call("cuStreamGetCaptureInfo_v3", handle, status, 0, 0, nodes, edges, count);
      } else {
        gpu.call("cuStreamGetCaptureInfo_v2", handle, status, 0, 0, nodes, count);
      }
      if (count.get(JAVA_LONG, 0) != 1) {
        throw new IllegalStateException("the capture does not end in one node");
      }
      return NativeLibrary.view(nodes.get(JAVA_LONG, 0), Long.BYTES).get(JAVA_LONG, 0);
    }
  }

  private long endCapture() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment graph = arena.allocate(JAVA_LONG);
      gpu.call("cuStreamEndCapture", handle, graph);
      return graph.get(JAVA_LONG, 0);
    }
  }

  @Override
  public void close() {
    gpu.release("cuStreamDestroy_v2", handle);
  }
}
