package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;

/** Makes up inputs that are valid for a model and keep its outputs alive, the same on every run. */
final class SeededInputs {
  private final Map<String, Recipe> recipes = new LinkedHashMap<>();

  private interface Maker {
    Tensor make(SplittableRandom random, boolean second);
  }

  private record Recipe(String description, Maker maker) {}

  SeededInputs(Signature signature, Map<String, Shape> shapes, Map<String, Role> roles) {
    for (Port port : signature.inputs()) {
      Shape shape = shapes.get(port.name());
      if (shape != null) {
        Recipe recipe = recipe(port, shape, roles.getOrDefault(port.name(), new Role.Data()));
        String description =
            "made up input '%s', %s%s: %s"
                .formatted(port.name(), port.type().dataType(), shape, recipe.description());
        recipes.put(port.name(), new Recipe(description, recipe.maker()));
      }
    }
  }

  Map<String, Tensor> first() {
    return make(new SplittableRandom(1), false);
  }

  Map<String, Tensor> second() {
    return make(new SplittableRandom(2), true);
  }

  List<String> describe() {
    return recipes.values().stream().map(Recipe::description).toList();
  }

  private Map<String, Tensor> make(SplittableRandom random, boolean second) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    recipes.forEach((name, recipe) -> tensors.put(name, recipe.maker().make(random, second)));
    return tensors;
  }

  private static Recipe recipe(Port port, Shape shape, Role role) {
    DataType type = port.type().dataType();
    if (!Fill.isReal(type) && !Fill.isInteger(type)) {
      throw cannotMakeUp(port, "it is of type " + type);
    }
    long row = shape.rank() == 0 ? 1 : shape.dim(-1);
    return switch (role) {
      case Role.Steering(var node) -> throw cannotMakeUp(port, "it decides a shape at " + node);
      case Role.Mask _ ->
          new Recipe(
              "all ones",
              (_, second) -> {
                // The second input's rows are padded, and not alike, so that a plan that ignores
                // the mask or takes one row's for all is found out.
                LongUnaryOperator mask =
                    i -> second && i % row >= row - row / (i / row % 2 == 0 ? 4 : 2) ? 0 : 1;
                return Fill.isReal(type)
                    ? Fill.reals(type, shape, i -> (double) mask.applyAsLong(i))
                    : Fill.integers(type, shape, mask);
              });
      case Role.Positions _ ->
          new Recipe("0, 1, 2 and so on", (_, _) -> Fill.integers(type, shape, i -> i % row));
      case Role.Index(long limit) -> uniform(type, shape, 0, Math.min(limit, Fill.capacity(type)));
      case Role.Data _ when type == DataType.UINT8 || Fill.capacity(type) <= 16 ->
          uniform(type, shape, 0, Fill.capacity(type));
      // Without 0, since the model may divide by them.
      case Role.Data _ when Fill.isInteger(type) -> uniform(type, shape, 1, 5);
      case Role.Data _ when shape.rank() == 4 && shape.size() > 0 ->
          new Recipe(
              "seeded image-like noise",
              (random, _) -> Fill.reals(type, shape, new Image(shape, random)));
      case Role.Data _ ->
          new Recipe(
              "seeded normal noise",
              (random, _) -> Fill.reals(type, shape, _ -> random.nextGaussian()));
    };
  }

  private static Recipe uniform(DataType type, Shape shape, long from, long to) {
    return new Recipe(
        "seeded values from " + from + " to " + (to - 1),
        (random, _) -> Fill.integers(type, shape, _ -> random.nextLong(from, to)));
  }

  private static BadInputException cannotMakeUp(Port port, String why) {
    return new BadInputException(
        "cannot make up input '" + port.name() + "', as " + why + ": give real inputs (--input)");
  }

  /**
   * An offset and a smooth wave for each plane, plus fine noise. White noise alone averages out in
   * a pooled network, which then gives nearly the same answer to every image.
   */
  private static final class Image implements LongToDoubleFunction {
    private final SplittableRandom random;
    private final double[] rows;
    private final double[] columns;
    private double offset;
    private int row;
    private int column;

    Image(Shape shape, SplittableRandom random) {
      this.random = random;
      this.rows = new double[Math.toIntExact(shape.dim(2))];
      this.columns = new double[Math.toIntExact(shape.dim(3))];
    }

    @Override
    public double applyAsDouble(long index) {
      if (row == 0 && column == 0) {
        offset = random.nextDouble(-0.8, 0.8);
        wave(rows);
        wave(columns);
      }
      double value = offset + 1.4 * rows[row] * columns[column] + random.nextDouble() - 0.5;
      if (++column == columns.length) {
        column = 0;
        row = (row + 1) % rows.length;
      }
      return value;
    }

    private void wave(double[] values) {
      double step = random.nextDouble(1, 6) * Math.TAU / values.length;
      double phase = random.nextDouble(Math.TAU);
      for (int i = 0; i < values.length; i++) {
        values[i] = StrictMath.sin(phase + step * i);
      }
    }
  }
}
