package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.error.LatheException;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Which execution provider ONNX Runtime has given each node of a session to. */
record Assignments(Map<String, List<String>> nodesByProvider) {
  static final String CPU = "CPUExecutionProvider";
  private static final int NAMED = 5;

  /** Linked apart from the functions that every call needs, since older versions lack these. */
  private static final class Api {
    static final OrtApi PARTS = new OrtApi(407, "ppp");
    static final OrtApi PROVIDER = new OrtApi(408, "pp");
    static final OrtApi NODES = new OrtApi(409, "ppp");
    static final OrtApi NAME = new OrtApi(410, "pp");
    static final OrtApi OPERATOR = new OrtApi(412, "pp");
  }

  /** Makes a session keep what {@link #of} reads. */
  static void record(OrtSession.SessionOptions options) throws OrtException {
    options.addConfigEntry("session.record_ep_graph_assignment_info", "1");
  }

  static Assignments of(Session session) {
    Map<String, List<String>> nodes = new LinkedHashMap<>();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG, 2);
      for (long part : list(Api.PARTS, session.handle(), result)) {
        List<String> names =
            nodes.computeIfAbsent(text(Api.PROVIDER, part, result), _ -> new ArrayList<>());
        for (long node : list(Api.NODES, part, result)) {
          String name = text(Api.NAME, node, result);
          names.add(name.isEmpty() ? text(Api.OPERATOR, node, result) : name);
        }
      }
    } catch (OrtException e) {
      throw new LatheException("ONNX Runtime does not tell where nodes run: " + Ort.reason(e), e);
    }
    return new Assignments(nodes);
  }

  private static long[] list(OrtApi function, long owner, MemorySegment result)
      throws OrtException {
    function.call(owner, result.address(), result.address() + Long.BYTES);
    long bytes = result.getAtIndex(JAVA_LONG, 1) * Long.BYTES;
    return OrtApi.memory(result.get(JAVA_LONG, 0), bytes).toArray(JAVA_LONG);
  }

  private static String text(OrtApi function, long owner, MemorySegment result)
      throws OrtException {
    function.call(owner, result.address());
    return OrtApi.memory(result.get(JAVA_LONG, 0), Integer.MAX_VALUE).getString(0);
  }

  List<String> on(String provider) {
    return nodesByProvider.getOrDefault(provider, List.of());
  }

  /** Says how much runs on the CPU, and names the first such nodes. */
  String fallback() {
    List<String> onCpu = on(CPU);
    return "%s of %s nodes run on the CPU: %s%s"
        .formatted(
            onCpu.size(),
            nodesByProvider.values().stream().mapToInt(List::size).sum(),
            String.join(", ", onCpu.subList(0, Math.min(onCpu.size(), NAMED))),
            onCpu.size() > NAMED ? ", ..." : "");
  }

  List<Placement> placements() {
    return nodesByProvider.entrySet().stream()
        .map(
            each ->
                new Placement(
                    each.getValue(),
                    each.getKey().equals(CPU) ? Device.CPU : Device.CUDA,
                    "ONNX Runtime %s (%s)".formatted(Ort.version(), each.getKey())))
        .toList();
  }
}
