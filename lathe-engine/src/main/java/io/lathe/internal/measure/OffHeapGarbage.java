package io.lathe.internal.measure;

import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import org.jspecify.annotations.Nullable;

/**
 * The JVM frees dead tensors only as it nears its own limit, which is most of the machine. Several
 * processes that each wait so long would exhaust it.
 */
public final class OffHeapGarbage {
  private static final long MAX_BYTES = 512L << 20;

  private @Nullable BufferPoolMXBean offHeap;
  private long liveBytes;

  /** Frees it if there may be much. */
  public void collect() {
    if (offHeap == null) {
      offHeap =
          ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
              .filter(pool -> pool.getName().equals("direct"))
              .findFirst()
              .orElseThrow();
    }
    if (offHeap.getMemoryUsed() > liveBytes + MAX_BYTES) {
      System.gc();
      // Another thread frees what the collection has found.
      Clock.SYSTEM.awaitIdle();
      liveBytes = offHeap.getMemoryUsed();
    }
  }
}
