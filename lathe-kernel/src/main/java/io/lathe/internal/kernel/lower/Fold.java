package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A reduction in any type, which can also multiply, or tell where the extreme lies. */
public record Fold(Combine combine, Answer answer, Formula value, Size length, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "fold",
          "value",
          "LENGTH POSITION LAST COMBINE SUM MAX MIN PRODUCT",
          true,
          """
          about Each LENGTH consecutive rows are combined into one, in the type `Value`. POSITION asks for the row of the first or the LAST extreme.
          loops row<ROWS column<COLUMNS
          reads value[ROWS][LENGTH][COLUMNS]

          auto result = value[row][0][column];
          int at = 0;
          for (int i = 1; i < LENGTH; i++) {
            const auto next = value[row][i][column];
            if (POSITION && COMBINE == MAX) at = next > result ? i : at;
            if (POSITION && COMBINE == MIN) at = next < result ? i : at;
            if (POSITION && LAST) at = next == result ? i : at;
            if (COMBINE == SUM) result += next;
            if (COMBINE == PRODUCT) result *= next;
            if (COMBINE == MAX) result = op::max(result, next);
            if (COMBINE == MIN) result = op::min(result, next);
          }
          if (POSITION) return at;
          if (!POSITION) return result;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(value);
  }

  @Override
  public Optional<Formula> streamed() {
    return Optional.of(value);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Fold")
        .with("combine", combine)
        .with("answer", answer)
        .with("value", value)
        .with("length", length)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .fact("LENGTH", length)
        .flag("POSITION", answer != Answer.VALUE)
        .flag("LAST", answer == Answer.LAST_POSITION)
        .combine(combine)
        .operand("value", value, Dims.of(output.dims().rows().times(length), output.dims().dim(-1)))
        .build(Formula.RESULT);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Fold(combine, answer, to.formula(value), to.size(length), to.output(output, 1));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * length.value());
  }

  /** What is written for each run of rows. */
  public enum Answer {
    VALUE,
    FIRST_POSITION,
    LAST_POSITION
  }
}
