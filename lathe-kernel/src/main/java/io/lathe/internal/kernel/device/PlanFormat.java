package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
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
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * How a device keeps a plan in a bundle: {@code model.onnx}, its own {@code plan.json}, the user's
 * {@code templates/}, and compiled code in {@code kernels/}.
 *
 * @param index the record that {@code plan.json} holds, which has the {@code version} as {@code
 *     format}
 * @param suffix that of the files of compiled code, whose names are their keys
 * @param hasOwnCode whether some of that code is Lathe's own, and so is read without trust
 * @param remedy what the user should do about another version
 */
public record PlanFormat<I>(
    Device device, Class<I> index, int version, String suffix, boolean hasOwnCode, String remedy) {
  private static final String MODEL = "model.onnx";
  private static final String INDEX = "plan.json";
  private static final String CODE = "kernels";

  void write(SavedPlan<I> plan, Path folder) throws IOException {
    plan.model().write(folder.resolve(MODEL));
    Files.writeString(folder.resolve(INDEX), Json.write(plan.index()));
    UserKernels.save(plan.templates(), folder);
    for (Map.Entry<String, byte[]> compiled : plan.code().entrySet()) {
      Path kernels = Files.createDirectories(folder.resolve(CODE));
      Files.write(kernels.resolve(compiled.getKey() + suffix), compiled.getValue());
    }
  }

  /**
   * Reads a plan's folder, and loads nothing.
   *
   * @throws io.lathe.error.BadInputException if it has templates, and they are not {@code trusted}
   */
  public SavedPlan<I> read(Path folder, boolean trusted) throws IOException {
    return read(folder, trusted, () -> model(folder));
  }

  /** Does the same with a {@link #model} that is being read already. */
  public SavedPlan<I> read(Path folder, boolean trusted, Supplier<Model> model) throws IOException {
    List<Template> templates = UserKernels.open(folder, device, trusted);
    I read = PlanIndex.read(folder.resolve(INDEX), index, version, remedy);
    Map<String, byte[]> code = trusted || hasOwnCode ? code(folder.resolve(CODE)) : Map.of();
    return new SavedPlan<>(this, model.get(), read, templates, code);
  }

  public static Model model(Path folder) {
    return Model.read(folder.resolve(MODEL));
  }

  private Map<String, byte[]> code(Path kernels) throws IOException {
    Map<String, byte[]> code = new HashMap<>();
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
