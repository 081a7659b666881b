package io.lathe.internal.compress;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Fallback;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** Runs a model and shows some of its inner values. */
final class ActivationObserver implements AutoCloseable {
  private final Map<String, String> valuesByOutput = new LinkedHashMap<>();
  private final Fallback session;

  ActivationObserver(OnnxModel model, Set<String> values) {
    ModelRebuilder assembly = new ModelRebuilder(model);
    model.graph().nodes().forEach(assembly::add);
    // A copy can be an output even where the value is an input or an initializer.
    values.forEach(value -> valuesByOutput.put(assembly.op("Identity", value, value), value));
    OnnxModel copied = assembly.model();
    Graph graph = copied.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    valuesByOutput
        .keySet()
        .forEach(output -> types.put(output, new TensorType(DataType.FLOAT32, Optional.empty())));
    Graph watched = graph.withOutputs(List.copyOf(valuesByOutput.keySet())).withTypes(types);
    session = new Fallback(Model.of(copied.withGraph(watched)));
  }

  void run(
      String work,
      List<Map<String, Tensor>> samples,
      Progress progress,
      BiConsumer<String, Tensor> observer) {
    for (int i = 0; i < samples.size(); i++) {
      progress.step(work, i, samples.size());
      Map<String, Tensor> outputs = session.run(samples.get(i));
      valuesByOutput.forEach(
          (output, value) -> observer.accept(value, Objects.requireNonNull(outputs.get(output))));
    }
  }

  @Override
  public void close() {
    session.close();
  }
}
