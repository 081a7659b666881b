package io.lathe.internal.check;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRecipe;
import io.lathe.internal.seed.InputRole;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A call's inputs, as the recipes that make them. Only their types come from the user. */
record SeededCall(long seed, List<Input> inputs) {
  private static final long SEED = 1;

  SeededCall {
    inputs = List.copyOf(inputs);
  }

  /**
   * One input.
   *
   * @param measured whether its values are real numbers that may change a little
   */
  record Input(String name, DataType type, List<Long> shape, InputRecipe recipe, boolean measured) {
    Input {
      Objects.requireNonNull(type, "'type' is missing");
      Objects.requireNonNull(recipe, "'recipe' is missing");
    }

    Shape sizes() {
      return Shape.of(shape.stream().mapToLong(size -> size).toArray());
    }
  }

  /** Each is narrower than the last, for models that take only some values. */
  private enum Domain {
    ANY,
    UNIT,
    ABOVE_ONE
  }

  /**
   * Returns the calls to try for inputs of these exact types, the boldest first.
   *
   * @param opaque whether the model has operators whose use of an integer is not known. A wrong
   *     guess could crash their native code, and 1 is safe as an index, a length and a divisor
   */
  static List<SeededCall> choices(
      Map<String, TensorType> types, Map<String, InputRole> roles, boolean opaque) {
    if (!types.values().stream().map(TensorType::dataType).allMatch(SeededCall::canMake)) {
      return List.of();
    }
    return Stream.of(Domain.values())
        .map(domain -> of(types, roles, opaque, domain))
        .distinct()
        .toList();
  }

  private static boolean canMake(DataType type) {
    return type == DataType.STRING || Fill.isReal(type) || Fill.isInteger(type);
  }

  private static SeededCall of(
      Map<String, TensorType> types, Map<String, InputRole> roles, boolean opaque, Domain domain) {
    List<Input> inputs = new ArrayList<>();
    new TreeMap<>(types)
        .forEach(
            (name, exact) -> {
              DataType type = exact.dataType();
              Shape shape = exact.shape().orElseThrow();
              InputRole role = roles.getOrDefault(name, new InputRole.Data());
              inputs.add(
                  new Input(
                      name,
                      type,
                      Arrays.stream(shape.toArray()).boxed().toList(),
                      recipe(type, shape, role, opaque, domain),
                      role instanceof InputRole.Data && Fill.isReal(type) && !type.isNarrow()));
            });
    return new SeededCall(SEED, inputs);
  }

  private static InputRecipe recipe(
      DataType type, Shape shape, InputRole role, boolean opaque, Domain domain) {
    InputRecipe ones = InputRecipe.uniform(1, 2);
    InputRecipe usual = InputRecipe.of(type, shape, role);
    return switch (role) {
      case InputRole.Data _ when Fill.isReal(type) && domain != Domain.ANY ->
          domain == Domain.UNIT ? InputRecipe.uniform(0, 2) : InputRecipe.uniform(1, 3);
      case InputRole.Data _ when Fill.isInteger(type) && (opaque || domain == Domain.ABOVE_ONE) ->
          ones;
      case InputRole.Data _ when Fill.isInteger(type) && domain == Domain.UNIT ->
          InputRecipe.uniform(0, 2);
      case InputRole.Mask _ when type != DataType.STRING && domain != Domain.ANY -> ones;
      // To Reshape, 0 means the size that is there, and it is an axis of any tensor.
      case InputRole.Steering _
          when Fill.isInteger(type) && !opaque && domain == Domain.ABOVE_ONE ->
          InputRecipe.uniform(0, 1);
      default -> usual;
    };
  }

  /** Java specifies the numbers of {@link Random}, so they are the same on any JVM. */
  Map<String, Tensor> make() {
    Random random = new Random(seed);
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (Input input : inputs) {
      tensors.put(input.name, input.recipe.make(input.type, input.sizes(), random, true));
    }
    return tensors;
  }

  /**
   * Returns what {@link #make} gave, with each real number changed by up to a share of itself. A
   * share and its negative move each one in opposite ways.
   */
  Map<String, Tensor> nudge(Map<String, Tensor> made, double share) {
    SplittableRandom random = new SplittableRandom(seed);
    Map<String, Tensor> nudged = new LinkedHashMap<>(made);
    for (Input input : inputs) {
      if (input.measured) {
        nudged.computeIfPresent(
            input.name,
            (_, values) ->
                Fill.reals(
                    input.type,
                    values.shape(),
                    i -> values.getDouble(i) * (1 + share * random.nextDouble(-1, 1))));
      }
    }
    return nudged;
  }

  boolean canBeNudged() {
    return inputs.stream().anyMatch(Input::measured);
  }

  String describe() {
    Map<String, TensorType> types = new LinkedHashMap<>();
    inputs.forEach(input -> types.put(input.name, TensorType.of(input.type, input.sizes())));
    return describe(types);
  }

  static String describe(Map<String, TensorType> types) {
    return types.isEmpty()
        ? "no inputs"
        : new TreeMap<>(types)
            .entrySet().stream()
                .map(each -> each.getKey() + each.getValue().shape().orElseThrow())
                .collect(joining(" "));
  }
}
