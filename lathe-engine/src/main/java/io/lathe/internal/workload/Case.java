package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One kind of call, with inputs of Lathe's own that no provider ever sees except as copies.
 *
 * @param generated whether Lathe made the sample up
 * @param variants ways to make a second input of the same shapes, from the boldest to the safest
 * @param expected the user's outputs for the sample; empty unless they are the reference
 */
public record Case(
    String name,
    double weight,
    boolean generated,
    Map<String, Tensor> sample,
    List<Supplier<Map<String, Tensor>>> variants,
    Map<String, Tensor> expected) {

  /** Makes a case concrete for a model, and tells {@code assumptions} what it had to choose. */
  public static Case resolve(CaseSpec spec, Model model, Consumer<String> assumptions) {
    Graph graph = model.onnx().graph();
    Map<String, InputRole> roles = Roles.of(graph);
    Path file = spec.file();
    if (file != null) {
      try (Tensors read = TensorFiles.readInputs(file, model.signature(), assumptions)) {
        return given(spec, read.asMap(), model, roles, assumptions);
      }
    }
    if (!spec.tensors().isEmpty()) {
      return given(spec, spec.tensors(), model, roles, assumptions);
    }
    Signature signature = Elements.spelledOut(model, spec.shapes().keySet(), assumptions);
    Map<String, Shape> shapes =
        Sizes.choose(signature, spec.shapes(), Sequences.longest(graph), assumptions);
    SeededInputs seeded = new SeededInputs(signature, shapes, roles);
    Map<String, Tensor> sample = seeded.first();
    seeded.describe().forEach(assumptions);
    return new Case(
        spec.name(),
        spec.weight(),
        true,
        sample,
        List.of(seeded::second, () -> Variants.gentle(sample, roles)),
        Map.of());
  }

  private static Case given(
      CaseSpec spec,
      Map<String, Tensor> tensors,
      Model model,
      Map<String, InputRole> roles,
      Consumer<String> assumptions) {
    model.signature().check(tensors);
    Map<String, Tensor> sample = copy(tensors);
    return new Case(
        spec.name(),
        spec.weight(),
        false,
        sample,
        List.of(() -> Variants.bold(sample, roles), () -> Variants.gentle(sample, roles)),
        spec.outputs().resolve(model, assumptions));
  }

  /** Returns copies that own their memory, in the same order. */
  public static Map<String, Tensor> copy(Map<String, Tensor> tensors) {
    Map<String, Tensor> copies = new LinkedHashMap<>();
    tensors.forEach((name, tensor) -> copies.put(name, tensor.copy()));
    return copies;
  }
}
