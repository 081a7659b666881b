package io.lathe.internal.worker;

import io.lathe.error.LatheException;
import io.lathe.internal.kernel.tune.CrashJournal;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Progress;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sees one build through the kernels that crash or hang in its search. It watches from outside the
 * worker, as a process with a stuck device may be unable even to end itself.
 */
final class Supervisor {
  private static final Duration TICK = Duration.ofMillis(100);

  /** A busy machine stretches the limit on a trial by at most this much. */
  private static final double MAX_STRETCH = 4;

  /** Past the budget, the search only looks for a choice that works for each task. */
  private static final int MAX_LATE_RESTARTS = 12;

  private final BuildRequest request;
  private final Path file;
  private final CrashJournal journal;
  private final long start = System.nanoTime();
  private int restarts;
  private int lateRestarts;
  private volatile @Nullable Hang hang;

  private record Hang(CrashJournal.Running running, Duration waited) {}

  /** Keeps the journal in {@code file}, which has to outlast the workers. */
  Supervisor(BuildRequest request, Path file) {
    this.request = request;
    this.file = file;
    this.journal = new CrashJournal(file);
  }

  /** Has a worker build with what is left of the budget, and kills it if a trial hangs. */
  <T> T build(Worker worker, Function<WorkerRequest.Build, T> ask) {
    Tuning given = request.tuning();
    Tuning tuning =
        new Tuning(
            given.templates(),
            given.records(),
            given.strategy(),
            given.trials(),
            given.tasks(),
            Optional.of(file));
    hang = null;
    Thread watchdog =
        Thread.ofPlatform().daemon().name("lathe-watchdog").start(() -> watch(worker));
    try {
      return ask.apply(
          new WorkerRequest.Build(
              request.original(),
              request.rewritten(),
              request.samples(),
              request.profile(),
              restarts == 0 ? request.budget() : left(),
              tuning,
              request.allowance(),
              request.spread()));
    } finally {
      watchdog.interrupt();
    }
  }

  /** Lays a failure to the trial that was running, and returns whether to build again. */
  boolean recovers(RuntimeException failure) {
    Hang hung = hang;
    Optional<CrashJournal.Running> running =
        hung == null ? journal.running() : Optional.of(hung.running());
    if (running.isEmpty() || Thread.currentThread().isInterrupted()) {
      return false;
    }
    Progress progress = request.progress();
    if (hung == null) {
      journal.crashed(running.get(), gist(failure), progress);
    } else {
      journal.hung(hung.running(), hung.waited(), progress);
    }
    restarts++;
    if (left().isZero() && ++lateRestarts > MAX_LATE_RESTARTS) {
      throw new LatheException(
          "%s of its kernels crashed or hung, and the budget is spent. The last was %s."
              .formatted(restarts, running.get().describe()),
          failure);
    }
    return true;
  }

  /** Returns the first sentence, as the advice that follows is about providers. */
  private static String gist(RuntimeException failure) {
    return String.valueOf(failure.getMessage())
        .split("\\.(\\s|$)|\\R", 2)[0]
        .replaceFirst("^its process crashed while building: ", "")
        .replace(" while building", "");
  }

  private Duration left() {
    Duration left = request.budget().minusNanos(System.nanoTime() - start);
    return left.isNegative() ? Duration.ZERO : left;
  }

  /** Counts ticks and not the clock, so that a suspended job or machine is not taken for hung. */
  private void watch(Worker worker) {
    long watched = -1;
    int ticks = 0;
    double charged = 0;
    try {
      while (true) {
        Thread.sleep(TICK);
        Optional<CrashJournal.Running> running = journal.running();
        long attempt = running.map(now -> now.attempt().at()).orElse(-1L);
        if (running.isEmpty() || attempt != watched) {
          watched = attempt;
          ticks = 0;
          charged = 0;
          continue;
        }
        ticks++;
        charged += TICK.toMillis() / stretch();
        if (charged > running.get().limit().toMillis()) {
          hang = new Hang(running.get(), TICK.multipliedBy(ticks));
          worker.abort();
          return;
        }
      }
    } catch (InterruptedException _) {
      // The build is over.
    }
  }

  private static double stretch() {
    var system = ManagementFactory.getOperatingSystemMXBean();
    return Math.clamp(
        system.getSystemLoadAverage() / system.getAvailableProcessors(), 1, MAX_STRETCH);
  }
}
