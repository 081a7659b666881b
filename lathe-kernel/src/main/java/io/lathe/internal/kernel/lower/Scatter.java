package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.OptionalLong;

/**
 * Starts from an initial tensor, and combines each value with the element at its position. Values
 * for one element arrive in any order.
 *
 * @param updates the shape of the values and their positions
 * @param output row-major, with elements of 32 or 64 bits
 */
public record Scatter(
    Combine combine, Formula initial, Formula position, Formula value, Dims updates, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "scatter",
          "initial position value",
          "UPDATES WIDTH COMBINE SUM MAX MIN PRODUCT",
          false,
          """
          about Combines each value with the element of `io.output` at its position. Lathe has copied `initial` there before.
          loops row<ROWS column<COLUMNS
          reads initial[ROWS][COLUMNS] position[UPDATES][WIDTH] value[UPDATES][WIDTH]

          auto result = initial[row][column];
          for (int u = 0; u < UPDATES; u++) {
            for (int w = 0; w < WIDTH; w++) {
              if (position[u][w] != row * COLUMNS + column) continue;
              if (COMBINE == SUM) result += value[u][w];
              if (COMBINE == PRODUCT) result *= value[u][w];
              if (COMBINE == MAX) result = op::max(result, value[u][w]);
              if (COMBINE == MIN) result = op::min(result, value[u][w]);
            }
          }
          return result;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(initial, position, value);
  }

  @Override
  public boolean suits(Operation other) {
    return other.output().equals(output);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Scatter")
        .with("combine", combine)
        .with("initial", initial)
        .with("position", position)
        .with("value", value)
        .with("updates", updates)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .fact("UPDATES", updates.rows())
        .fact("WIDTH", updates.dim(-1))
        .combine(combine)
        .operand("initial", initial, output.dims())
        .operand("position", position, updates)
        .operand("value", value, updates)
        .build(Formula.RESULT);
  }

  @Override
  public Operation resized(Resizing to) {
    return to.coupled(
        new Scatter(
            combine,
            to.formula(initial),
            to.formula(position),
            to.formula(value),
            to.dims(updates),
            to.view(output)));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(updates.size().value());
  }
}
