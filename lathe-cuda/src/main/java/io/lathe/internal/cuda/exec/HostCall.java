package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import java.util.List;
import java.util.SequencedMap;

/**
 * One way to serve calls from the host that have one set of shapes.
 *
 * @param programs one for each section of the transfer plan
 * @param outputs those of the whole call
 */
record HostCall(
    List<? extends Executable> programs,
    int slices,
    TransferPlan transfers,
    SequencedMap<String, View> outputs) {
  static HostCall whole(Executable program) {
    Schedule schedule = program.schedule();
    return new HostCall(
        List.of(program), 1, TransferPlan.whole(schedule, program.memory()), schedule.outputs());
  }

  /** Returns a call that needs a bounded pinned buffer, however large it is. */
  static HostCall inRing(Executable program) {
    HostCall whole = whole(program);
    return new HostCall(whole.programs, 1, whole.transfers.inRing(), whole.outputs);
  }

  /** Queues one stage in a context's arena, on its stream. */
  void launch(TransferPlan.Stage stage, Context context) {
    programs
        .get(stage.section())
        .launch(
            context,
            stage.slice(),
            context.stream().handle(),
            stage.addresses(context.arena()),
            context.status());
  }
}
