package io.lathe.internal.memory;

import com.sun.management.HotSpotDiagnosticMXBean;
import io.lathe.internal.util.Unreachable;
import java.lang.management.ManagementFactory;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Counts the memory of outputs that are not closed. The collector frees those that are dropped, but
 * does not see their size, so it is prompted when they pile up, as it is for direct buffers.
 */
final class OpenOutputs {
  private static final long MIN_ALLOWANCE = 32 << 20;
  private static final int GARBAGE_BYTES = 64 << 10;

  private static final AtomicLong OPEN = new AtomicLong();

  /** The least that has been open since the last collection, which is taken to be in use. */
  private static final AtomicLong IN_USE = new AtomicLong();

  @SuppressWarnings("UnusedVariable") // Written so that the compiler keeps the allocation.
  private static volatile byte @Nullable [] garbage;

  private OpenOutputs() {}

  /** Read only when it is needed, since the management beans are slow to load. */
  private static final class Limit {
    static final long ALLOWANCE = offHeapLimit() / 4;

    private static long offHeapLimit() {
      long set = 0;
      if (ModuleLayer.boot().findModule("jdk.management").isPresent()) {
        var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        set = Long.parseLong(options.getVMOption("MaxDirectMemorySize").getValue());
      }
      return set > 0 ? set : Runtime.getRuntime().maxMemory();
    }
  }

  /** Returns what frees the memory, which happens by itself once {@code owner} is unreachable. */
  static Cleaner.Cleanable register(Object owner, long bytes, List<Runnable> releases) {
    long before = OPEN.getAndAdd(bytes);
    long inUse = IN_USE.get();
    long growth = before - inUse;
    if (growth > Math.max(MIN_ALLOWANCE, inUse)
        && growth > Limit.ALLOWANCE
        && IN_USE.compareAndSet(inUse, before)) {
      collect();
    }
    return Unreachable.then(
        owner,
        () -> {
          releases.forEach(Runnable::run);
          IN_USE.accumulateAndGet(OPEN.addAndGet(-bytes), Math::min);
        });
  }

  /**
   * Makes as much garbage as a call leaves to the collector off the heap. So no more of that piles
   * up than the young generation holds, as if the outputs were arrays.
   */
  static void pace(long collectedBytes) {
    garbage = new byte[Math.toIntExact(collectedBytes)];
  }

  /** Where explicit collections are disabled, garbage brings on an ordinary one. */
  private static void collect() {
    WeakReference<Object> witness = new WeakReference<>(new Object());
    System.gc();
    long room = Runtime.getRuntime().totalMemory();
    for (long made = 0; made < room && !witness.refersTo(null); made += GARBAGE_BYTES) {
      pace(GARBAGE_BYTES);
    }
  }
}
