package io.lathe.internal.cuda;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Tells people where a plan's nodes run. */
final class Placements {
  private static final int MAX_NAMED = 5;

  private Placements() {}

  static List<Placement> of(Program program) {
    return onGpu(program, "");
  }

  /** Returns each GPU step, and the nodes of each CPU part by the reason why they are there. */
  static List<Placement> of(List<Leg.Timed> call) {
    List<Placement> placements = new ArrayList<>();
    for (int i = 0; i < call.size(); i++) {
      Leg leg = call.get(i).leg();
      String which =
          call.size() == 1 ? "all of the model" : "part %s of %s".formatted(i + 1, call.size());
      String part = "%s (%s)".formatted(which, millis(call.get(i).millis()));
      GpuParts.program(leg).ifPresent(program -> placements.addAll(onGpu(program, part + ": ")));
      Map<String, List<String>> byReason = new LinkedHashMap<>();
      leg.part()
          .reasons()
          .forEach((node, why) -> byReason.computeIfAbsent(why, _ -> new ArrayList<>()).add(node));
      byReason.forEach(
          (why, nodes) ->
              placements.add(
                  new Placement(
                      nodes, Device.CPU, part + " runs on the CPU, in ONNX Runtime: " + why)));
    }
    return placements;
  }

  /** Says how much of a call falls back, and names the first few nodes. */
  static String summary(List<Leg> legs) {
    List<Leg> onCpu = legs.stream().filter(Leg::isOnCpu).toList();
    if (onCpu.isEmpty()) {
      return legs.isEmpty() ? "the model computes nothing" : "no node falls back to the CPU";
    }
    List<Node> nodes =
        onCpu.stream().flatMap(leg -> leg.part().model().graph().nodes().stream()).toList();
    String named =
        nodes.stream().limit(MAX_NAMED).map(Node::toString).collect(joining(", "))
            + (nodes.size() > MAX_NAMED ? " and " + (nodes.size() - MAX_NAMED) + " more" : "");
    String share =
        onCpu.size() == legs.size()
            ? "all of the model runs"
            : "%s of the model's %s parts %s"
                .formatted(onCpu.size(), legs.size(), onCpu.size() == 1 ? "runs" : "run");
    return share + " on the CPU, in ONNX Runtime (" + named + ")";
  }

  /** Adds the measured cost to the {@link #summary}. */
  static String cost(List<Leg.Timed> call) {
    double all = call.stream().mapToDouble(Leg.Timed::millis).sum();
    double onCpu =
        call.stream().filter(timed -> timed.leg().isOnCpu()).mapToDouble(Leg.Timed::millis).sum();
    return "%s, which takes %s of a call's %s"
        .formatted(summary(call.stream().map(Leg.Timed::leg).toList()), millis(onCpu), millis(all));
  }

  private static String millis(double millis) {
    return String.format(Locale.ROOT, "%.3f ms", millis);
  }

  private static List<Placement> onGpu(Program program, String prefix) {
    List<Placement> placements = new ArrayList<>();
    List<Step> steps = program.steps();
    List<String> variants = program.variants();
    for (int i = 0; i < steps.size(); i++) {
      placements.add(onGpu(steps.get(i).nodes(), prefix + variants.get(i)));
    }
    if (!program.schedule().free().isEmpty()) {
      placements.add(onGpu(program.schedule().free(), prefix + "a view of memory, with no kernel"));
    }
    return placements;
  }

  private static Placement onGpu(List<Node> nodes, String implementation) {
    return new Placement(nodes.stream().map(Node::name).toList(), Device.CUDA, implementation);
  }
}
