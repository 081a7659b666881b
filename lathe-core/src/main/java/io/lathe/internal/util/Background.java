package io.lathe.internal.util;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/**
 * Work that is done early only so that it is quick when it is needed. A failure is dropped, since
 * whoever needs the work will meet it too. Closing waits for the end: native code that is still
 * running when the JVM exits can crash it.
 */
public final class Background implements AutoCloseable {
  /** NVIDIA's libraries recurse deeply, on the stack of the thread that calls them. */
  private static final long STACK_BYTES = 16 << 20;

  private final List<CompletableFuture<?>> started = new ArrayList<>();

  /** Starts work on a thread of its own. */
  public Background start(Runnable work) {
    Thread.Builder thread = Thread.ofPlatform().name("lathe-background").stackSize(STACK_BYTES);
    started.add(CompletableFuture.runAsync(work, thread::start).exceptionally(_ -> null));
    return this;
  }

  /** Starts making a value. If that fails, the supplier tries again, and so meets the failure. */
  public <T> Supplier<T> supply(Supplier<T> work) {
    AtomicReference<T> made = new AtomicReference<>();
    start(() -> made.set(work.get()));
    CompletableFuture<?> end = started.getLast();
    return () -> {
      end.join();
      return Objects.requireNonNullElseGet(made.get(), work);
    };
  }

  @Override
  public void close() {
    started.forEach(CompletableFuture::join);
  }
}
