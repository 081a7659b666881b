package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.ort.Settings;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.LongStream;

/**
 * All that a plan with CPU kernels keeps in a bundle: {@code model.onnx}, {@code plan.json}, the
 * templates, and {@code kernels/KEY.so}.
 *
 * @param cpu for which the code was compiled, and on which it was verified
 */
record SavedPlan(
    Model model,
    Cpu cpu,
    List<Template> templates,
    List<Session> sessions,
    Map<String, byte[]> code) {
  private static final int FORMAT = 1;
  private static final String SUFFIX = ".so";

  /**
   * How the model runs for one set of shapes.
   *
   * @param choices the id of a variant, by its task's key
   */
  record Session(Map<String, List<Long>> inputs, Settings settings, Map<String, String> choices) {
    Session {
      inputs = new TreeMap<>(inputs);
      choices = new TreeMap<>(choices);
      Objects.requireNonNull(settings.level(), "'level' is missing");
    }

    static Session of(Map<String, Shape> shapes, Settings settings, Map<String, String> choices) {
      Map<String, List<Long>> inputs = new TreeMap<>();
      shapes.forEach(
          (name, shape) -> inputs.put(name, LongStream.of(shape.toArray()).boxed().toList()));
      return new Session(inputs, settings, choices);
    }

    Map<String, Shape> shapes() {
      Map<String, Shape> shapes = new TreeMap<>();
      inputs.forEach(
          (name, dims) ->
              shapes.put(name, Shape.of(dims.stream().mapToLong(Long::longValue).toArray())));
      return shapes;
    }
  }

  record Index(int format, Cpu cpu, List<Session> sessions) {
    Index {
      Objects.requireNonNull(cpu, "'cpu' is missing");
      sessions = List.copyOf(sessions);
    }
  }

  void write(Path folder) throws IOException {
    model.write(folder.resolve("model.onnx"));
    Files.writeString(folder.resolve("plan.json"), Json.write(new Index(FORMAT, cpu, sessions)));
    UserKernels.save(templates, folder);
    for (Map.Entry<String, byte[]> library : code.entrySet()) {
      Files.write(
          Files.createDirectories(folder.resolve("kernels")).resolve(library.getKey() + SUFFIX),
          library.getValue());
    }
  }

  /**
   * Reads a plan's folder, and loads nothing.
   *
   * @throws BadInputException if it has templates, and they are not {@code trusted}
   */
  static SavedPlan read(Path folder, boolean trusted) throws IOException {
    List<Template> templates = UserKernels.open(folder, Device.CPU, trusted);
    Index index =
        PlanIndex.read(
            folder.resolve("plan.json"), Index.class, FORMAT, "optimize the model again");
    Map<String, byte[]> code = new HashMap<>();
    if (trusted && Files.isDirectory(folder.resolve("kernels"))) {
      try (DirectoryStream<Path> libraries =
          Files.newDirectoryStream(folder.resolve("kernels"), "*" + SUFFIX)) {
        for (Path library : libraries) {
          code.put(
              library.getFileName().toString().replace(SUFFIX, ""), Files.readAllBytes(library));
        }
      }
    }
    return new SavedPlan(
        Model.read(folder.resolve("model.onnx")), index.cpu, templates, index.sessions, code);
  }
}
