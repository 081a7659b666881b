package io.lathe.internal.kernel.cpu;

import io.lathe.internal.kernel.device.PlanFormat;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * The {@code plan.json} of a plan with CPU kernels.
 *
 * @param cpu for which the code was compiled, and on which it was verified
 */
record CpuIndex(int format, Cpu cpu, List<Session> sessions) {
  static final PlanFormat<CpuIndex> FORMAT =
      new PlanFormat<>(Device.CPU, CpuIndex.class, 1, ".so", false, "optimize the model again");

  /**
   * How the model runs for one set of shapes.
   *
   * @param choices the id of a variant, by its task's key
   */
  record Session(
      Map<String, List<Long>> inputs, SessionSettings settings, Map<String, String> choices) {
    Session {
      inputs = new TreeMap<>(inputs);
      choices = new TreeMap<>(choices);
      Objects.requireNonNull(settings.level(), "'level' is missing");
    }

    static Session of(
        Map<String, Shape> shapes, SessionSettings settings, Map<String, String> choices) {
      return new Session(PlanFormat.toLists(shapes), settings, choices);
    }

    Map<String, Shape> shapes() {
      return PlanFormat.toShapes(inputs);
    }
  }

  CpuIndex {
    Objects.requireNonNull(cpu, "'cpu' is missing");
    sessions = List.copyOf(sessions);
  }

  CpuIndex(Cpu cpu, List<Session> sessions) {
    this(FORMAT.version(), cpu, sessions);
  }
}
