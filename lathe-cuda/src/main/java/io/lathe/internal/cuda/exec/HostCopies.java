package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.HostMemory;
import io.lathe.internal.util.Parallel;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.jspecify.annotations.Nullable;

/**
 * Copies within host memory, made in order. One core copies far more slowly than the bus, so other
 * threads help with large ones; the thread that owns this does whatever they have not begun.
 */
final class HostCopies implements AutoCloseable {
  /** Small, so that the first span is ready early when all helpers start at once. */
  private static final long PIECE_BYTES = 512 << 10;

  /** Less than this is done before a sleeping thread would be of use. */
  private static final long MIN_SHARED_BYTES = 2 << 20;

  /** More would only compete for memory. */
  private static final int MAX_HELPERS = Math.min(Parallel.COUNT - 1, 12);

  /** About what it takes to wake a thread: waiting for less than that is done awake. */
  private static final long SPIN_NANOS = 100_000;

  /** With no queue each thread is woken directly; those of a shared queue wake one another. */
  private static final Executor HELPERS =
      new ThreadPoolExecutor(
          0,
          2 * Parallel.COUNT,
          1,
          TimeUnit.MINUTES,
          new SynchronousQueue<>(),
          Thread.ofPlatform().name("lathe-copy-", 0).daemon().factory());

  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

  /** Two native segments of one size. */
  record Span(MemorySegment from, MemorySegment to) {}

  private final Span[] pieces;

  /** For each span, the number of pieces up to its end. */
  private final int[] ends;

  private final boolean shared;
  private final AtomicIntegerArray done;
  private final AtomicInteger next = new AtomicInteger();
  private final AtomicInteger helpers = new AtomicInteger();
  private volatile int released;
  private volatile @Nullable Throwable failure;
  private int awaited;

  HostCopies(List<Span> spans) {
    ends = new int[spans.size()];
    int count = 0;
    long bytes = 0;
    boolean confined = false;
    for (int i = 0; i < ends.length; i++) {
      Span span = spans.get(i);
      count += (int) Math.ceilDiv(span.from.byteSize(), PIECE_BYTES);
      ends[i] = count;
      bytes += span.from.byteSize();
      confined |= !span.from.isAccessibleBy(STRANGER) || !span.to.isAccessibleBy(STRANGER);
    }
    shared = bytes >= MIN_SHARED_BYTES && !confined;
    pieces = new Span[count];
    done = new AtomicIntegerArray(count);
    int piece = 0;
    for (Span span : spans) {
      for (long start = 0; start < span.from.byteSize(); start += PIECE_BYTES) {
        long size = Math.min(PIECE_BYTES, span.from.byteSize() - start);
        pieces[piece++] = new Span(span.from.asSlice(start, size), span.to.asSlice(start, size));
      }
    }
  }

  /** Lets the first {@code spans} be copied. */
  void release(int spans) {
    released = end(spans);
    int wanted = shared ? Math.min(MAX_HELPERS, released - next.get()) : 0;
    for (int busy = helpers.get(); busy < wanted; busy++) {
      helpers.incrementAndGet();
      try {
        HELPERS.execute(this::help);
      } catch (RejectedExecutionException allBusy) {
        helpers.decrementAndGet();
        return;
      }
    }
  }

  /** Returns once the first {@code spans}, which have been released, are copied. */
  void await(int spans) {
    int end = end(spans);
    while (copyOneBefore(end)) {
      // Waiting for a helper to begin would take longer.
    }
    awaitPieces(end);
    if (failure instanceof RuntimeException e) {
      throw e;
    }
    if (failure instanceof Error e) {
      throw e;
    }
  }

  /** Begins no more pieces, and waits for those that are begun, so the memory may be freed. */
  @Override
  public void close() {
    awaitPieces(next.getAndSet(pieces.length));
    awaited = pieces.length;
  }

  private int end(int spans) {
    return spans == 0 ? 0 : ends[spans - 1];
  }

  private void awaitPieces(int end) {
    for (; awaited < end; awaited++) {
      long start = System.nanoTime();
      while (done.get(awaited) == 0) {
        if (System.nanoTime() - start < SPIN_NANOS) {
          Thread.onSpinWait();
        } else {
          yieldToHelper();
        }
      }
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // The helper may be waiting for this very core.
  private static void yieldToHelper() {
    Thread.yield();
  }

  private void help() {
    long busy = System.nanoTime();
    while (next.get() < pieces.length && System.nanoTime() - busy < SPIN_NANOS) {
      if (copyOneBefore(released)) {
        busy = System.nanoTime();
      } else {
        Thread.onSpinWait();
      }
    }
    helpers.decrementAndGet();
  }

  private boolean copyOneBefore(int end) {
    int piece;
    do {
      piece = next.get();
      if (piece >= end) {
        return false;
      }
    } while (!next.compareAndSet(piece, piece + 1));
    try {
      HostMemory.copy(pieces[piece].from, pieces[piece].to);
    } catch (RuntimeException | Error e) {
      failure = e;
    }
    done.set(piece, 1);
    return true;
  }
}
