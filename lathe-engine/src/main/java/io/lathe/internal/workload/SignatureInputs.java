package io.lathe.internal.workload;

import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/** Inputs for a plan whose graph is not at hand, as a bundle's is not. */
public final class SignatureInputs {
  /** The only rows that nearly every table has, that of token types too. */
  private static final long SAFE_ROWS = 2;

  private SignatureInputs() {}

  /** Returns a case's own inputs, or else makes them up, going by names and types alone. */
  public static Map<String, Tensor> of(
      CaseSpec spec, Signature signature, Consumer<String> assumptions) {
    Path file = spec.file();
    if (file != null) {
      try (Tensors read = TensorFiles.readInputs(file, signature, assumptions)) {
        signature.check(read.asMap());
        return Case.copy(read.asMap());
      }
    }
    if (!spec.tensors().isEmpty()) {
      signature.check(spec.tensors());
      return Case.copy(spec.tensors());
    }
    Signature spelled = withElements(signature, spec.shapes());
    Map<String, InputRole> roles = new HashMap<>();
    spelled.inputs().forEach(port -> roles.put(port.name(), role(port)));
    SeededInputs seeded =
        new SeededInputs(
            spelled, Sizes.choose(spelled, spec.shapes(), Long.MAX_VALUE, assumptions), roles);
    seeded.describe().forEach(assumptions);
    return seeded.first();
  }

  /** Gives each named element of a sequence an input of its own. */
  private static Signature withElements(Signature signature, Map<String, Shape> shapes) {
    List<Port> inputs = new ArrayList<>(signature.inputs());
    for (String name : shapes.keySet()) {
      Port all = signature.input(name).orElse(null);
      if (all != null && !all.name().equals(name)) {
        inputs.remove(all);
        inputs.add(new Port(name, all.type(), false));
      }
    }
    return new Signature(inputs, signature.outputs());
  }

  private static InputRole role(Port port) {
    String name = port.name().toLowerCase(Locale.ROOT);
    if (name.matches(Roles.MASK)) {
      return new InputRole.Mask();
    }
    if (!Fill.isInteger(port.type().dataType()) || port.type().dataType().bits() <= Byte.SIZE) {
      return new InputRole.Data();
    }
    return name.contains("position") ? new InputRole.Positions() : new InputRole.Index(SAFE_ROWS);
  }
}
