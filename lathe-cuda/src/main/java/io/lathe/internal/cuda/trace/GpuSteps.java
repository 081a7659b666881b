package io.lathe.internal.cuda.trace;

import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.workshop.Work;
import io.lathe.internal.trace.Liveness;
import io.lathe.internal.trace.Timeline;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Describes a program for a timeline: its upload, each of its steps, and its download. */
final class GpuSteps {
  private GpuSteps() {}

  /**
   * Returns two more steps than it is given.
   *
   * @param launches those of each step
   */
  static List<Timeline.Step> describe(
      List<Step> steps, List<String> variants, List<List<Launch>> launches) {
    Liveness<Buffer> liveness = new Liveness<>();
    Set<Buffer.Edge> edges = new HashSet<>();
    int last = steps.size() + 1;
    for (int i = 0; i < steps.size(); i++) {
      for (Buffer buffer : buffers(launches.get(i).stream())) {
        if (!Weights.holds(buffer)) {
          liveness.use(buffer, buffer.bytes(), i + 1);
        }
        if (buffer instanceof Buffer.Edge edge) {
          edges.add(edge);
          liveness.use(edge, edge.bytes(), edge.isInput() ? 0 : last);
        }
      }
    }
    long[] live = liveness.bytes(last + 1);
    List<Timeline.Step> described = new ArrayList<>(List.of(copy(true, edges, live[0])));
    for (int i = 0; i < steps.size(); i++) {
      described.add(step(steps.get(i), variants.get(i), live[i + 1]));
    }
    described.add(copy(false, edges, live[last]));
    return described;
  }

  static Set<Buffer> buffers(Stream<Launch> launches) {
    return launches
        .flatMap(launch -> launch.operands().stream())
        .map(View::buffer)
        .collect(Collectors.toSet());
  }

  private static Timeline.Step copy(boolean inward, Set<Buffer.Edge> edges, long live) {
    long bytes =
        edges.stream().filter(edge -> edge.isInput() == inward).mapToLong(Buffer::bytes).sum();
    return new Timeline.Step(
        "Copy",
        inward ? "inputs to the GPU" : "outputs to the host",
        Timeline.Kind.COPY,
        List.of(),
        0L,
        bytes,
        live);
  }

  private static Timeline.Step step(Step step, String variant, long live) {
    Operation operation = step.operation();
    Work work = work(operation);
    boolean moves = work.flops().equals(OptionalLong.of(0));
    return new Timeline.Step(
        step.nodes().isEmpty() ? "Convert" : step.nodes().getFirst().op(),
        variant + " " + operation.output().shape(),
        moves ? Timeline.Kind.LAYOUT : Timeline.Kind.COMPUTE,
        step.nodes(),
        work.flops().isPresent() ? Long.valueOf(work.flops().getAsLong()) : null,
        work.bytes(),
        live);
  }

  /** A merged step does the arithmetic of all its parts, but keeps what passes between them. */
  private static Work work(Operation operation) {
    if (!(operation instanceof Merged merged)) {
      return Work.of(operation);
    }
    List<Work> parts = merged.parts().stream().map(Work::of).toList();
    long bytes = parts.stream().mapToLong(Work::bytes).sum();
    for (Operation part : merged.parts().subList(0, parts.size() - 1)) {
      long between = part.output().shape().size() * part.output().type().bytes();
      bytes -= merged.kept().equals(Optional.of(part.output())) ? between : 2 * between;
    }
    return new Work(
        parts.stream().allMatch(part -> part.flops().isPresent())
            ? OptionalLong.of(parts.stream().mapToLong(part -> part.flops().getAsLong()).sum())
            : OptionalLong.empty(),
        bytes);
  }
}
