package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRecipe;
import io.lathe.internal.seed.InputRole;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;

/** Makes up inputs that are valid for a model and keep its outputs alive, the same on every run. */
final class SeededInputs {
  private final Map<String, Input> inputs = new LinkedHashMap<>();

  private record Input(String name, DataType type, Shape shape, InputRecipe recipe) {}

  SeededInputs(Signature signature, Map<String, Shape> shapes, Map<String, InputRole> roles) {
    for (Port port : signature.inputs()) {
      Shape shape = shapes.get(port.name());
      if (shape != null) {
        InputRecipe recipe =
            recipe(port, shape, roles.getOrDefault(port.name(), new InputRole.Data()));
        inputs.put(port.name(), new Input(port.name(), port.type().dataType(), shape, recipe));
      }
    }
  }

  Map<String, Tensor> first() {
    return from(1);
  }

  Map<String, Tensor> from(long seed) {
    return make(new SplittableRandom(seed), false);
  }

  Map<String, Tensor> second() {
    return make(new SplittableRandom(2), true);
  }

  List<String> describe() {
    return inputs.values().stream()
        .map(each -> describe(each, each.shape, each.recipe.describe()))
        .toList();
  }

  /** Describes the calls of which these inputs are one. */
  List<String> describe(RangedCalls calls) {
    return inputs.values().stream()
        .map(
            each ->
                describe(
                    each,
                    Objects.requireNonNull(calls.ranges().get(each.name)),
                    calls.isRagged(each.name)
                        ? "rows of different lengths, padded with zeros"
                        : each.recipe.describe()))
        .toList();
  }

  private static String describe(Input input, Object shape, String values) {
    return "made up input '%s', %s%s: %s".formatted(input.name, input.type, shape, values);
  }

  private Map<String, Tensor> make(SplittableRandom random, boolean second) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    inputs.forEach(
        (name, each) -> tensors.put(name, each.recipe.make(each.type, each.shape, random, second)));
    return tensors;
  }

  private static InputRecipe recipe(Port port, Shape shape, InputRole role) {
    DataType type = port.type().dataType();
    if (!Fill.isReal(type) && !Fill.isInteger(type)) {
      throw cannotMakeUp(port, "it is of type " + type);
    }
    if (role instanceof InputRole.Steering(var node)) {
      throw cannotMakeUp(port, "it decides a shape at " + node);
    }
    return InputRecipe.of(type, shape, role);
  }

  private static BadInputException cannotMakeUp(Port port, String why) {
    return new BadInputException(
        "cannot make up input '" + port.name() + "', as " + why + ": give real inputs (--input)");
  }
}
