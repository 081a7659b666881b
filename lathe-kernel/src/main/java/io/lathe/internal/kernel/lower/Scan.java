package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Running sums or products along the last axis but one. */
public record Scan(Combine combine, boolean exclusive, Formula value, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "scan",
          "value",
          "BATCH LENGTH EXCLUSIVE COMBINE SUM PRODUCT",
          false,
          """
          about Running sums or products down each column, in the type `Value`. EXCLUSIVE leaves out an element's own row.
          loops batch<BATCH i<LENGTH column<COLUMNS
          reads value[BATCH][LENGTH][COLUMNS]

          Value result = 0;
          if (COMBINE == PRODUCT) result = 1;
          for (int j = 0; j <= i - EXCLUSIVE; j++) {
            if (COMBINE == SUM) result += value[batch][j][column];
            if (COMBINE == PRODUCT) result *= value[batch][j][column];
          }
          return result;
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
    return new TaskKey("Scan")
        .with("combine", combine)
        .with("exclusive", exclusive)
        .with("value", value)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Dims dims = output.dims();
    return new Match.Builder(PATTERN, output, target)
        .fact("BATCH", dims.then(dims.rank() - 2).size())
        .fact("LENGTH", dims.dim(-2))
        .flag("EXCLUSIVE", exclusive)
        .combine(combine)
        .operand("value", value, dims)
        .build(Formula.RESULT);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Scan(combine, exclusive, to.formula(value), to.output(output, 2));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size());
  }
}
