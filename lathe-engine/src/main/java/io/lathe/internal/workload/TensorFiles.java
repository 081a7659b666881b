package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.npy.Coercion;
import io.lathe.internal.onnx.Container;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/** A call's tensors as a file: npz in general, or npy where there is only one. */
public final class TensorFiles {
  private TensorFiles() {}

  /** Reads a call's inputs, converted to the model's types where that is harmless. */
  public static Tensors readInputs(Path file, Signature signature, Consumer<String> notices) {
    Tensors read = read(file, signature);
    return Tensors.of(Coercion.toSignature(signature, read.asMap(), notices), read::close);
  }

  private static Tensors read(Path file, Signature signature) {
    if (!isNpy(file)) {
      return Npz.read(file);
    }
    List<Port> required = signature.inputs().stream().filter(port -> !port.optional()).toList();
    if (required.size() != 1 || required.getFirst().name().endsWith(Container.ELEMENTS)) {
      throw new BadInputException(
          "%s holds one array, but the model takes %s: save them by name in an npz file"
              .formatted(file, required));
    }
    return Tensors.of(Map.of(required.getFirst().name(), Npy.read(file)));
  }

  /** Writes a call's outputs, in wider types where NumPy lacks the model's. */
  public static void writeOutputs(Path file, Map<String, Tensor> given, Consumer<String> notices) {
    Map<String, Tensor> outputs = Coercion.toNumpy(given, notices);
    if (!isNpy(file)) {
      Npz.write(file, outputs);
    } else if (outputs.size() == 1) {
      Npy.write(file, outputs.values().iterator().next());
    } else {
      throw new BadInputException(
          "%s can hold one array, but the model gives %s: name an npz file"
              .formatted(file, outputs.keySet()));
    }
  }

  static boolean isNpy(Path file) {
    return file.toString().toLowerCase(Locale.ROOT).endsWith(".npy");
  }
}
