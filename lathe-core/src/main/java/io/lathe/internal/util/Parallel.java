package io.lathe.internal.util;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs slow native work, such as compiling, on all cores. */
public final class Parallel {
  public static final int COUNT = Runtime.getRuntime().availableProcessors();

  /** A compiler such as NVRTC recurses deeply, on the stack of the thread that calls it. */
  private static final long STACK_BYTES = 16 << 20;

  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          Thread.ofPlatform().name("lathe-native-", 0).daemon().stackSize(STACK_BYTES).factory());

  private Parallel() {}

  /** Applies a function to each item, in order of starting. All have ended when this returns. */
  public static <T, R> List<R> map(List<T> items, Function<T, R> function) {
    Semaphore free = new Semaphore(COUNT);
    List<CompletableFuture<R>> futures = new ArrayList<>();
    for (T item : items) {
      free.acquireUninterruptibly();
      CompletableFuture<R> future =
          CompletableFuture.supplyAsync(() -> function.apply(item), THREADS);
      futures.add(future.whenComplete((_, _) -> free.release()));
    }
    free.acquireUninterruptibly(COUNT);
    return futures.stream().map(Parallel::join).toList();
  }

  public static <T> void forEach(List<T> items, Consumer<T> action) {
    map(
        items,
        item -> {
          action.accept(item);
          return item;
        });
  }

  /** Waits for a result, and throws a failure as it was thrown. */
  static <R> R join(CompletableFuture<R> future) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
