package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.TrialBench;
import java.util.List;

/**
 * What the compiler needs of a device: the variants that it can run, and the means to time them.
 * The search, the trial of the whole plan, the memory plan and the saved form are the same for all.
 */
public interface TargetDevice {
  /** A bench for tasks, which holds memory or code until it is closed. */
  interface TaskBench extends TrialBench, AutoCloseable {
    /**
     * Takes on a task with these variants, and returns it as the search sees it. Any thread may
     * call.
     */
    Problem problem(Task task, double share, List<Variant> variants);

    @Override
    default void close() {}
  }

  Catalog catalog();

  TaskBench bench();

  /** Returns the means to run one of the schedules that are being tuned, under any choices. */
  WholePlans<?> wholePlans(Schedule schedule);

  /** Whether a library has the untuned variant of a task, and can build it. */
  default boolean libraryAccepts(Task task) {
    return false;
  }

  /** Returns the error by which a build ends when no variant of a task works. */
  RuntimeException failure(String message);
}
