package io.lathe.internal.ort;

import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What the providers that run on ONNX Runtime's CPU kernels have in common. */
public abstract class OrtProvider implements Provider {

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Precision precision() {
    return Precision.FP32;
  }

  @Override
  public List<Map<String, Shape>> tunedShapes(Path folder) {
    return OrtRecipe.read(folder, OpenOptions.defaults().withProgress(Progress.NONE))
        .variants()
        .stream()
        .map(OrtRecipe.Variant::shapes)
        .toList();
  }

  @Override
  public void checkAvailable() {
    Ort.load();
  }

  @Override
  public Map<String, String> fingerprint() {
    return Map.of("onnxruntime", Ort.version());
  }

  @Override
  public Plan open(Path folder, Progress progress) {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  @Override
  public Plan open(Path folder, OpenOptions options) {
    return OrtRecipe.read(folder, options).open();
  }
}
