package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import java.util.Map;

/** The kernels of a call whose sizes are all known, which a context can launch. */
interface Executable {
  /** Returns a schedule with the call's inputs and outputs. */
  Schedule schedule();

  Safeguards safeguards();

  /** Returns the size of the arena, and the places in it of the inputs and outputs. */
  MemoryPlan memory();

  default long arenaBytes() {
    return memory().bytes();
  }

  /** Queues one call. A buffer that {@code edges} does not name is where the memory plan has it. */
  void launch(Context context, int slice, long stream, Map<Buffer, Long> edges, long status);

  /** Follows a queued call, so that its failure leaves no finite value that is wrong. */
  void spoilIfFailed(Context context, long stream, Map<Buffer, Long> edges, long status);
}
