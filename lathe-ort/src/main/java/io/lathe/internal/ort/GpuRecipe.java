package io.lathe.internal.ort;

import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/** All that makes a {@link GpuPlan}: {@code model.onnx}, {@code plan.json} and {@code engines/}. */
record GpuRecipe(Model model, Map<String, String> options, EngineCache engines) {
  static final String MODEL = "model.onnx";
  private static final String INDEX = "plan.json";
  private static final int FORMAT = 1;

  record Index(int format, String onnxRuntime, Map<String, String> options) {
    Index {
      Objects.requireNonNull(options, "'options' is missing");
    }
  }

  void save(Path folder) throws IOException {
    model.write(folder.resolve(MODEL));
    engines.write(GpuPlan.enginesIn(folder));
    Files.writeString(folder.resolve(INDEX), Json.write(new Index(FORMAT, Ort.version(), options)));
  }

  static GpuRecipe read(Path folder, Progress progress) throws IOException {
    Path file = folder.resolve(INDEX);
    Index index = PlanIndex.read(file, Index.class, FORMAT, "upgrade Lathe");
    OrtRecipe.noteVersion(index.onnxRuntime(), progress);
    return new GpuRecipe(
        Model.read(folder.resolve(MODEL)),
        index.options(),
        EngineCache.read(GpuPlan.enginesIn(folder)));
  }
}
