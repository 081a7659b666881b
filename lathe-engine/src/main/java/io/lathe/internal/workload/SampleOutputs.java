package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.npy.Coercion;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the user says that a call gives. They are the reference for a model with custom operators.
 *
 * @param file holds them instead, and is read once the model's signature is known
 */
public record SampleOutputs(Map<String, Tensor> tensors, @Nullable Path file) {
  public static final SampleOutputs NONE = new SampleOutputs(Map.of(), null);

  public SampleOutputs {
    tensors = Collections.unmodifiableMap(new LinkedHashMap<>(tensors));
  }

  public boolean isEmpty() {
    return tensors.isEmpty() && file == null;
  }

  /**
   * Checks that each case of a workload has some.
   *
   * @throws BadInputException with the remedy
   */
  public static void require(Mix workload, Collection<String> operators) {
    for (CaseSpec each : workload.cases()) {
      if (each.outputs().isEmpty()) {
        throw new BadInputException(
            ("ONNX Runtime cannot run %s, so plans are checked against your own sample outputs, and %s. Give --input X.npz"
                    + " --expected Y.npz, or 'inputs' and 'outputs' in each case of a workload")
                .formatted(
                    String.join(" and ", operators),
                    workload.cases().size() == 1
                        ? "there are none"
                        : "case '" + each.name() + "' has none"));
      }
    }
  }

  /** Returns copies in the model's order and types, or none where ONNX Runtime is the reference. */
  Map<String, Tensor> resolve(Model model, Consumer<String> notices) {
    if (isEmpty()) {
      return Map.of();
    }
    if (!CustomOperator.anyIn(model.onnx())) {
      notices.accept(
          "the sample outputs are not used: the model has no custom operator, so ONNX Runtime is the reference");
      return Map.of();
    }
    List<Port> ports = model.signature().outputs();
    if (file == null) {
      return fitted(tensors, ports, notices);
    }
    try (Tensors read = read(file, ports)) {
      return fitted(read.asMap(), ports, notices);
    }
  }

  private static Tensors read(Path file, List<Port> ports) {
    if (!TensorFiles.isNpy(file)) {
      return Npz.read(file);
    }
    if (ports.size() != 1) {
      throw new BadInputException(
          "%s holds one array, but the model gives %s: save them by name in an npz file"
              .formatted(file, ports));
    }
    return Tensors.of(Map.of(ports.getFirst().name(), Npy.read(file)));
  }

  private static Map<String, Tensor> fitted(
      Map<String, Tensor> given, List<Port> ports, Consumer<String> notices) {
    // To a signature whose inputs are the model's outputs, they are a call like any other.
    Signature mirror = new Signature(ports, List.of());
    Map<String, Tensor> converted;
    try {
      converted = Coercion.toSignature(mirror, given, notice -> notices.accept(ofOutputs(notice)));
      mirror.check(converted);
    } catch (BadInputException e) {
      throw new BadInputException(
          "in the sample outputs, " + ofOutputs(String.valueOf(e.getMessage())), e);
    }
    Map<String, Tensor> ordered = new LinkedHashMap<>();
    for (Port port : ports) {
      converted.keySet().stream()
          .filter(name -> mirror.input(name).equals(Optional.of(port)))
          .forEach(name -> ordered.put(name, Objects.requireNonNull(converted.get(name))));
    }
    return Case.copy(ordered);
  }

  private static String ofOutputs(String message) {
    return message
        .replace("input '", "output '")
        .replace("model takes", "model gives")
        .replace("it takes", "it gives");
  }
}
