package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Stores a model without the weights that it has in common with another. Its file declares those as
 * inputs, and gets them back on reading.
 */
final class BorrowedWeights {
  private BorrowedWeights() {}

  /** Returns the names of the weights that were left out. */
  static List<String> write(OnnxModel model, Model lender, Path file) {
    Map<String, Tensor> common = lender.onnx().graph().initializers();
    Graph graph = model.graph();
    Map<String, Tensor> own = new LinkedHashMap<>(graph.initializers());
    // Rewrites pass on the very tensors that they leave unchanged.
    List<String> borrowed =
        own.keySet().stream().filter(v -> Objects.equals(own.get(v), common.get(v))).toList();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    borrowed.forEach(name -> types.put(name, Objects.requireNonNull(own.remove(name)).type()));
    List<String> inputs = Stream.concat(graph.inputs().stream(), borrowed.stream()).toList();
    OnnxWriter.write(model.withGraph(graph.withInputs(inputs, own).withTypes(types)), file);
    return borrowed;
  }

  static OnnxModel read(Path file, List<String> borrowed, Model lender) {
    OnnxModel stored = OnnxReader.read(file);
    Graph graph = stored.graph();
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    for (String name : borrowed) {
      initializers.put(
          name,
          Optional.ofNullable(lender.onnx().graph().initializers().get(name))
              .filter(tensor -> graph.type(name).equals(Optional.of(tensor.type())))
              .orElseThrow(() -> mismatch(file)));
    }
    List<String> inputs =
        graph.inputs().stream().filter(v -> !initializers.containsKey(v)).toList();
    return stored.withGraph(graph.withInputs(inputs, initializers));
  }

  static BadInputException mismatch(Path file) {
    return new BadInputException(
        file + " does not belong with the " + OrtRecipe.MODEL + " beside it");
  }
}
