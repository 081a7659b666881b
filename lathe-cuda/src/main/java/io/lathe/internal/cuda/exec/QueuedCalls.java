package io.lathe.internal.cuda.exec;

import io.lathe.error.LatheException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.kernel.lower.Safeguards;
import java.lang.System.Logger.Level;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;

/**
 * The calls that a plan has queued on one of its callers' streams. They share a status, so a
 * failure reaches the caller who owns the stream, and no other.
 */
final class QueuedCalls implements AutoCloseable {
  private final Gpu gpu;
  private final long stream;
  private final RepeatPolicy policy;
  private final CallStatus status;
  private final ReentrantLock lock = new ReentrantLock();

  /** Those of the calls since the status was last known to be clear. */
  private Safeguards safeguards = Safeguards.NONE;

  QueuedCalls(Gpu gpu, long stream, RepeatPolicy policy) {
    this.gpu = gpu;
    this.stream = stream;
    this.policy = policy;
    this.status = new CallStatus(gpu);
  }

  /** Throws a failure that has shown by now, or else gives {@code launch} the status's address. */
  void enqueue(Safeguards next, LongConsumer launch) {
    lock.lock();
    try {
      // Kernels report a table by its number, which must mean the same for all calls in flight.
      boolean renumbers =
          !safeguards.tables().isEmpty() && !next.tables().equals(safeguards.tables());
      if (renumbers || !status.isClear()) {
        synchronize();
      }
      safeguards = next;
      launch.accept(status.address());
    } finally {
      lock.unlock();
    }
  }

  /** Waits for the stream, and throws if a call has failed since the last failure was thrown. */
  void synchronize() {
    lock.lock();
    try (CudaEvent end = CudaEvent.forOrdering(gpu)) {
      end.record(stream);
      end.synchronize();
      Optional<LatheException> failure = failure();
      if (failure.isPresent()) {
        throw failure.get();
      }
    } finally {
      lock.unlock();
    }
  }

  private Optional<LatheException> failure() {
    return status
        .take()
        .map(
            failure ->
                failure
                    .badIndex(safeguards)
                    .map(LatheException.class::cast)
                    .orElseGet(this::outOfRange));
  }

  private LatheException outOfRange() {
    policy.failedWhileQueued();
    return new OutOfRangeException(
        "in a call that was queued on this stream, a value left FP16's range or was NaN, so its"
            + " outputs are not to be used; queue it again, as the plan now runs in FP32 and TF32");
  }

  /** The caller has waited for all calls. */
  @Override
  public void close() {
    failure()
        .ifPresent(
            unseen ->
                System.getLogger(QueuedCalls.class.getName())
                    .log(Level.WARNING, "a plan was closed after a queued call failed", unseen));
    status.close();
  }
}
