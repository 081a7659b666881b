package io.lathe.agent;

import io.lathe.agent.ToolError.Code;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Lets one optimization run at a time, as two would spoil each other's timings, and stops it. */
final class OptimizationLock {
  /** Long enough for a cancellation that was sent just before the next call to arrive. */
  private static final Duration GRACE = Duration.ofMillis(200);

  private @Nullable Job running;
  private boolean closed;

  /**
   * Unwinds the optimizer from its progress listener. It is no exception, because the optimizer
   * would blame that on a candidate, go on, and cache a decision from half a race.
   */
  private static final class Stop extends Error {}

  /** One optimization, as its own code sees it. */
  static final class Job implements Progress {
    private final String workload;
    private final Progress listener;
    private final Thread thread;
    private volatile boolean cancelled;
    private boolean committed;
    private @Nullable Throwable failure;

    // The thread is the job's own, so that an interrupt can be kept from it while it saves.
    private Job(String workload, Progress listener, Consumer<Job> work) {
      this.workload = workload;
      this.listener = listener;
      this.thread = Thread.ofPlatform().name("lathe-agent").unstarted(() -> run(work));
    }

    private void run(Consumer<Job> work) {
      try {
        work.accept(this);
      } catch (RuntimeException | Error e) {
        failure = e;
      }
    }

    @Override
    public void step(String work, int done, int total) {
      if (!cancelled) {
        listener.step(work, done, total);
      } else if (Thread.currentThread().equals(thread)) {
        stopIfCancelled();
      }
    }

    @Override
    public void notice(String message) {
      if (!cancelled) {
        listener.notice(message);
      }
    }

    /** Ends the job if it is cancelled, and otherwise lets nothing cancel it any more. */
    synchronized void commit() {
      stopIfCancelled();
      committed = true;
    }

    private synchronized void stopIfCancelled() {
      if (cancelled) {
        // Cleaning up has to wait for the workers to die.
        Thread.interrupted();
        throw new Stop();
      }
    }

    private synchronized void cancel() {
      if (!committed && !cancelled) {
        cancelled = true;
        // Ends a wait for a worker, which may report nothing for minutes.
        thread.interrupt();
      }
    }

    /** Waits for the end. An interrupt cancels the job, and is kept for the caller. */
    private void await() {
      boolean interrupted = false;
      while (thread.isAlive()) {
        try {
          thread.join();
        } catch (InterruptedException _) {
          interrupted = true;
          cancel();
        }
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  void run(String workload, Progress listener, Consumer<Job> work) {
    Job job = new Job(workload, listener, work);
    start(job);
    job.await();
    release();
    if (job.cancelled) {
      throw cancelled();
    }
    if (job.failure != null) {
      throw job.failure instanceof RuntimeException e
          ? e
          : new ToolError(Code.FAILED, "internal error: " + job.failure);
    }
  }

  synchronized Optional<String> workload() {
    return Optional.ofNullable(running).map(job -> job.workload);
  }

  /** Cancels what runs, waits for it, and admits nothing more. */
  void close() {
    Job job;
    synchronized (this) {
      closed = true;
      job = running;
    }
    if (job != null) {
      job.cancel();
      job.await();
    }
  }

  private synchronized void start(Job job) {
    long deadline = System.nanoTime() + GRACE.toNanos();
    try {
      while (running != null) {
        if (!running.cancelled && System.nanoTime() - deadline > 0) {
          throw new ToolError(
              Code.BUSY,
              "'%s' is being optimized, and only one optimization runs at a time: call again when it has ended"
                  .formatted(running.workload));
        }
        wait(GRACE.toMillis());
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    if (closed || Thread.currentThread().isInterrupted()) {
      throw cancelled();
    }
    job.thread.start();
    running = job;
  }

  private synchronized void release() {
    running = null;
    notifyAll();
  }

  private static ToolError cancelled() {
    return new ToolError(Code.CANCELLED, "the optimization was cancelled, and nothing was saved");
  }
}
