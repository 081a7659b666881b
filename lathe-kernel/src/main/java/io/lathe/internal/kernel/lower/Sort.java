package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.OptionalLong;

/** Writes the positions of each row's largest or smallest values, in order. Ties keep theirs. */
public record Sort(boolean largest, Formula value, Size length, View output) implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "sort",
          "value",
          "LENGTH LARGEST",
          true,
          """
          about The positions of the COLUMNS smallest or LARGEST values of each row, in order. Of equal values the first comes first.
          loops row<ROWS
          reads value[ROWS][LENGTH]

          for (int i = 0; i < LENGTH; i++) {
            int rank = 0;
            for (int j = 0; j < LENGTH; j++) {
              if (LARGEST) rank += value[row][j] > value[row][i];
              if (!LARGEST) rank += value[row][j] < value[row][i];
              rank += j < i && value[row][j] == value[row][i];
            }
            if (rank >= COLUMNS) continue;
            yield rank i;
          }
          """);

  @Override
  public List<Formula> reads() {
    return List.of(value);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Sort")
        .with("largest", largest)
        .with("value", value)
        .with("length", length)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .fact("LENGTH", length)
        .flag("LARGEST", largest)
        .operand("value", value, Dims.of(output.dims().rows(), length))
        .build(Formula.RESULT);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Sort(largest, to.formula(value), to.size(length), to.output(output, 1));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.rows() * length.value());
  }
}
