package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.stream.Stream;

/**
 * One way to serve calls from the host that have one set of shapes.
 *
 * @param programs one for each section of the transfer plan
 * @param outputs those of the whole call that go to the host
 * @param resident the addresses of the inputs and outputs that stay on the GPU
 */
record HostCall(
    List<? extends Executable> programs,
    int slices,
    TransferPlan transfers,
    SequencedMap<String, View> outputs,
    Map<Buffer, Long> resident) {
  HostCall(
      List<? extends Executable> programs,
      int slices,
      TransferPlan transfers,
      SequencedMap<String, View> outputs) {
    this(programs, slices, transfers, outputs, Map.of());
  }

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

  /** Returns a whole call for which some inputs and outputs, by name, are at these addresses. */
  HostCall leaving(Map<String, Long> onGpu) {
    Schedule schedule = programs.getFirst().schedule();
    Map<Buffer, Long> addresses = new HashMap<>();
    Stream.of(schedule.inputs(), schedule.outputs())
        .flatMap(edges -> edges.entrySet().stream())
        .filter(edge -> onGpu.containsKey(edge.getKey()))
        .forEach(edge -> addresses.put(edge.getValue().buffer(), onGpu.get(edge.getKey())));
    SequencedMap<String, View> fetched = new LinkedHashMap<>(outputs);
    fetched.keySet().removeAll(onGpu.keySet());
    return new HostCall(programs, slices, transfers.without(onGpu.keySet()), fetched, addresses);
  }

  /** Queues one stage in a context's arena, on its stream. */
  void launch(TransferPlan.Stage stage, Context context) {
    programs
        .get(stage.section())
        .launch(
            context,
            stage.slice(),
            context.stream().handle(),
            resident.isEmpty() ? stage.addresses(context.arena()) : resident,
            context.status());
  }
}
