package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.OptionalLong;

/** Resizes images; the tables give, by output position and tap, an input position and a weight. */
public record Resize(View input, View rows, View columns, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "resize",
          "input rows columns",
          "N C IN_H IN_W OUT_H OUT_W TAPS",
          false,
          """
          about Resizes images. For each output row and column, a table has TAPS pairs of an input position and its weight.
          loops n<N y<OUT_H x<OUT_W c<C
          reads input[N][IN_H][IN_W][C] rows[OUT_H][TAPS][2] columns[OUT_W][TAPS][2]

          float sum = 0;
          for (int r = 0; r < TAPS; r++) {
            for (int s = 0; s < TAPS; s++) {
              const int h = (int)rows[y][r][0], w = (int)columns[x][s][0];
              sum += rows[y][r][1] * columns[x][s][1] * input[n][h][w][c];
            }
          }
          return sum;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(Formula.of(input), Formula.of(rows), Formula.of(columns), epilogue);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Resize")
        .with("input", input)
        .with("rows", rows)
        .with("columns", columns)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Dims in = input.dims();
    Dims out = output.dims();
    return new Match.Builder(PATTERN, output, target)
        .fact("N", in.dim(0))
        .fact("C", in.dim(3))
        .fact("IN_H", in.dim(1))
        .fact("IN_W", in.dim(2))
        .fact("OUT_H", out.dim(1))
        .fact("OUT_W", out.dim(2))
        .fact("TAPS", rows.shape().dim(1))
        .operand("input", input)
        .operand("rows", rows)
        .operand("columns", columns)
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(
        output.shape().size() * 2 * rows.shape().dim(1) * columns.shape().dim(1));
  }

  @Override
  public String outline() {
    return Outline.sizes(input.shape()) + " -> " + Outline.sizes(output.shape());
  }

  @Override
  public Operation resized(Resizing to) {
    return new Resize(
        to.view(input),
        to.shared(rows),
        to.shared(columns),
        to.formula(epilogue),
        to.output(output, 1));
  }
}
