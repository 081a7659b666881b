package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.template.PlanFiles;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * All that a plan with CPU kernels keeps in a bundle: {@code model.onnx}, {@code plan.json}, the
 * templates, and {@code kernels/KEY.so}.
 *
 * @param cpu for which the code was compiled, and on which it was verified
 */
record SavedCpuPlan(
    Model model,
    Cpu cpu,
    List<Template> templates,
    List<Session> sessions,
    Map<String, byte[]> code) {
  private static final int FORMAT = 1;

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
      return new Session(PlanFiles.toLists(shapes), settings, choices);
    }

    Map<String, Shape> shapes() {
      return PlanFiles.toShapes(inputs);
    }
  }

  record Index(int format, Cpu cpu, List<Session> sessions) {
    Index {
      Objects.requireNonNull(cpu, "'cpu' is missing");
      sessions = List.copyOf(sessions);
    }
  }

  void write(Path folder) throws IOException {
    files(folder).write(model, new Index(FORMAT, cpu, sessions), templates, code);
  }

  private static PlanFiles files(Path folder) {
    return new PlanFiles(folder, ".so");
  }

  /**
   * Reads a plan's folder, and loads nothing.
   *
   * @throws BadInputException if it has templates, and they are not {@code trusted}
   */
  static SavedCpuPlan read(Path folder, boolean trusted) throws IOException {
    List<Template> templates = UserKernels.open(folder, Device.CPU, trusted);
    Index index =
        PlanIndex.read(files(folder).index(), Index.class, FORMAT, "optimize the model again");
    Map<String, byte[]> code = trusted ? files(folder).code() : Map.of();
    return new SavedCpuPlan(files(folder).model(), index.cpu, templates, index.sessions, code);
  }
}
