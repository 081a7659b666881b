package io.lathe.internal.cuda.bench;

import io.lathe.internal.cuda.CudaIndex;
import io.lathe.internal.cuda.tune.Switches;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.util.Json;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Switches off, one at a time, the optimizations of a saved {@code cuda-tuned} plan. */
final class BundleSwitches {
  private BundleSwitches() {}

  /** {@code folder} holds {@code plan.json}. */
  static List<Switches.Switch> time(Path folder, Map<String, Shape> shapes) throws IOException {
    SavedPlan<CudaIndex> saved = CudaIndex.FORMAT.read(folder, false);
    return Switches.time(
        CudaIndex.backend(saved, Style.FUSED),
        CudaIndex.lower(saved, Style.FUSED, shapes),
        List.of(Json.read(folder.resolve("tuning.json"), Result[].class)),
        saved.index().choices());
  }
}
