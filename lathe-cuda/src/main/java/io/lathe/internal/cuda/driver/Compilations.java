package io.lathe.internal.cuda.driver;

import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Admits NVRTC's compilations, each of which takes tens of megabytes while it runs. */
final class Compilations {
  private static final int AT_ONCE = Runtime.getRuntime().availableProcessors();
  private static final long EXIT_PATIENCE_SECONDS = 10;

  private final Semaphore places = new Semaphore(AT_ONCE, true);
  private final Optional<NativeLibrary> glibc = Discovery.onLoaderPath("libc.so.6");
  private volatile boolean exiting;

  Compilations() {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(this::finish, "lathe-nvrtc-exit"));
    } catch (IllegalStateException alreadyExiting) {
      exiting = true;
    }
  }

  byte[] run(Supplier<byte[]> compilation) {
    places.acquireUninterruptibly();
    try {
      if (exiting) {
        throw new CudaException("no kernel is compiled while the JVM shuts down");
      }
      return compilation.get();
    } finally {
      places.release();
      if (places.availablePermits() == AT_ONCE) {
        // The allocator would keep each thread's peak for good.
        glibc.ifPresent(library -> library.call("malloc_trim", 0));
      }
    }
  }

  /** NVRTC tears itself down when the process exits, and crashes any thread that is still in it. */
  private void finish() {
    exiting = true;
    try {
      if (places.tryAcquire(AT_ONCE, EXIT_PATIENCE_SECONDS, TimeUnit.SECONDS)) {
        places.release(AT_ONCE);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
