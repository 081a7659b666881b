package io.lathe.internal.kernel;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Virtual threads that each repeat a call until what they call is closed under them. */
public final class Crowd {
  private Crowd() {}

  /** Runs {@code close} once each call has been made so many times, and checks how all ended. */
  public static void callUntilClosed(List<Runnable> calls, int times, Runnable close)
      throws InterruptedException, ExecutionException {
    CountDownLatch served = new CountDownLatch(calls.size());
    List<Future<?>> callers = new ArrayList<>();
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Runnable call : calls) {
        callers.add(
            threads.submit(
                () ->
                    assertThatThrownBy(() -> repeat(call, times, served))
                        .hasMessage("the plan is closed")));
      }
      served.await();
      close.run();
    }
    for (Future<?> caller : callers) {
      caller.get();
    }
  }

  private static void repeat(Runnable call, int times, CountDownLatch served)
      throws InterruptedException {
    try {
      for (int i = 0; i < times; i++) {
        call.run();
      }
    } finally {
      served.countDown();
    }
    while (true) {
      // Nothing preempts a virtual thread, and the others need their turn.
      Thread.sleep(1);
      call.run();
    }
  }
}
