package io.lathe.internal.openvino;

import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * All that makes an {@link OpenVinoPlan}. It is saved as {@code model.onnx} and {@code plan.json},
 * and compiled on opening: compiled code would fit only one processor and one version.
 *
 * @param fixed the sets of input shapes that are compiled apart
 */
record OpenVinoRecipe(Model model, Map<String, String> options, List<Map<String, Shape>> fixed) {
  private static final int FORMAT = 1;
  private static final String INDEX = "plan.json";
  private static final String MODEL = "model.onnx";

  record Index(
      int format,
      String openvino,
      Map<String, String> options,
      List<Map<String, List<Long>>> fixed) {
    Index {
      Objects.requireNonNull(options, "'options' is missing");
      Objects.requireNonNull(fixed, "'fixed' is missing");
    }
  }

  void save(Path folder) throws IOException {
    model.write(folder.resolve(MODEL));
    Index index =
        new Index(
            FORMAT,
            OpenVino.get().version(),
            options,
            convert(fixed, shape -> Arrays.stream(shape.toArray()).boxed().toList()));
    Files.writeString(folder.resolve(INDEX), Json.write(index));
  }

  static OpenVinoRecipe read(Path folder, Progress progress) {
    Path file = folder.resolve(INDEX);
    Index index = PlanIndex.read(file, Index.class, FORMAT, "upgrade Lathe");
    String version = OpenVino.get().version();
    if (!version.equals(index.openvino())) {
      progress.notice(
          "the plan was verified with OpenVINO %s, and now runs on %s"
              .formatted(index.openvino(), version));
    }
    return new OpenVinoRecipe(
        Model.read(folder.resolve(MODEL)),
        index.options(),
        convert(
            index.fixed(), sizes -> Shape.of(sizes.stream().mapToLong(size -> size).toArray())));
  }

  static <A, B> Map<String, B> convert(Map<String, A> values, Function<A, B> conversion) {
    Map<String, B> converted = new TreeMap<>();
    values.forEach((name, value) -> converted.put(name, conversion.apply(value)));
    return converted;
  }

  private static <A, B> List<Map<String, B>> convert(
      List<Map<String, A>> all, Function<A, B> conversion) {
    return all.stream().map(each -> convert(each, conversion)).toList();
  }
}
