package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/**
 * The folder of a plan that is made of templates, on any device: {@code model.onnx}, the device's
 * own {@code plan.json}, the user's {@code templates/}, compiled code in {@code kernels/}, and
 * {@code tuning.json}.
 *
 * @param suffix that of the files of compiled code, whose names are their keys
 */
public record PlanFiles(Path folder, String suffix) {
  public Path index() {
    return folder.resolve("plan.json");
  }

  public void write(Model model, Object index, List<Template> templates, Map<String, byte[]> code)
      throws IOException {
    model.write(folder.resolve("model.onnx"));
    Files.writeString(index(), Json.write(index));
    UserKernels.save(templates, folder);
    for (Map.Entry<String, byte[]> compiled : code.entrySet()) {
      Path kernels = Files.createDirectories(folder.resolve("kernels"));
      Files.write(kernels.resolve(compiled.getKey() + suffix), compiled.getValue());
    }
  }

  /** Writes the evidence for people, which opening the plan does not read. */
  public static void writeTuning(Path folder, List<Result> results) throws IOException {
    Files.writeString(folder.resolve("tuning.json"), Json.write(results));
  }

  public Model model() {
    return Model.read(folder.resolve("model.onnx"));
  }

  public Map<String, byte[]> code() throws IOException {
    Map<String, byte[]> code = new HashMap<>();
    Path kernels = folder.resolve("kernels");
    if (Files.isDirectory(kernels)) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(kernels, "*" + suffix)) {
        for (Path file : files) {
          code.put(file.getFileName().toString().replace(suffix, ""), Files.readAllBytes(file));
        }
      }
    }
    return code;
  }

  /** Returns shapes as an index holds them. */
  public static Map<String, List<Long>> toLists(Map<String, Shape> shapes) {
    Map<String, List<Long>> lists = new TreeMap<>();
    shapes.forEach(
        (name, shape) -> lists.put(name, LongStream.of(shape.toArray()).boxed().toList()));
    return lists;
  }

  public static Map<String, Shape> toShapes(Map<String, List<Long>> lists) {
    Map<String, Shape> shapes = new TreeMap<>();
    lists.forEach(
        (name, dims) ->
            shapes.put(name, Shape.of(dims.stream().mapToLong(Long::longValue).toArray())));
    return shapes;
  }
}
