package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Sums of products with a filter, accumulated in FP32: a {@link Convolution} or a {@link MatMul}.
 * Templates and libraries take both, and see a matrix product as a convolution over images of one
 * pixel.
 */
public sealed interface Contraction extends Operation permits Convolution, MatMul {
  OperatorPattern PATTERN =
      new OperatorPattern(
          "convolution",
          "input filter",
          OperatorPattern.WINDOW + " C K GROUPS HALF PROLOGUE CONSTANT_FILTER",
          false,
          """
          about A convolution, or a product with one matrix, which is a convolution over images of one pixel.
          let GROUP_C = C / GROUPS
          let GROUP_K = K / GROUPS
          loops n<N y<OUT_H x<OUT_W k<K
          reads input[N][IN_H][IN_W][C] filter[K][KERNEL_H][KERNEL_W][GROUP_C]

          float sum = 0;
          if (POINTWISE && GROUPS == 1) {
            for (int c = 0; c < C; c++) sum += input[n][y][x][c] * filter[k][0][0][c];
          } else {
            for (int r = 0; r < KERNEL_H; r++) {
              for (int s = 0; s < KERNEL_W; s++) {
                const int h = y * STRIDE_H + r * DILATION_H - PAD_H;
                const int w = x * STRIDE_W + s * DILATION_W - PAD_W;
                if (h < 0 || h >= IN_H || w < 0 || w >= IN_W) continue;
                for (int c = 0; c < GROUP_C; c++) {
                  int channel = c;
                  if (GROUPS > 1) channel += k / GROUP_K * GROUP_C;
                  sum += input[n][h][w][channel] * filter[k][r][s][c];
                }
              }
            }
          }
          return sum;
          """);

  Formula input();

  Dims inputShape();

  /** Axes: output channel, window row, window column, input channel of the group. */
  View filter();

  long groups();

  Geometry geometry();

  /** Returns the type in which operands enter the multiplication. */
  ElementType storage();

  Formula epilogue();

  default long inChannels() {
    return inputShape().dim(-1).value();
  }

  default long outChannels() {
    return filter().shape().dim(0);
  }

  /** Returns the number of products that each output sums. */
  default long depth() {
    return geometry().taps() * filter().shape().dim(-1);
  }

  @Override
  default List<Formula> reads() {
    return List.of(input(), Formula.of(filter()), epilogue());
  }

  /** An input whose channels lie apart is copied before tensor cores can take it. */
  @Override
  default Optional<Formula> streamed() {
    return Optional.of(input())
        .filter(
            input ->
                storage().isHalf()
                    && input
                        .asView()
                        .filter(
                            view ->
                                view.type().isHalf()
                                    && !view.layout().step(-1).is(1)
                                    && geometry().isPointwise()
                                    && groups() == 1)
                        .isPresent());
  }

  /** The fastest kernels need the rows of each operand to lie evenly apart. */
  @Override
  default boolean suits(Operation other) {
    return other instanceof Contraction changed
        && !changed.input().loads().isEmpty()
        && liesAlike(Formula.of(output()), Formula.of(changed.output()))
        && liesAlike(epilogue(), changed.epilogue())
        && (streamed().isPresent() || liesAlike(input(), changed.input()));
  }

  private static boolean liesAlike(Formula formula, Formula other) {
    return other.loads().stream()
        .allMatch(view -> view.rowPitch().isPresent() || formula.loads().contains(view));
  }

  @Override
  default TaskKey key() {
    return new TaskKey("Convolution")
        .with("input", input())
        .with("inputShape", inputShape())
        .with("filter", filter())
        .with("groups", groups())
        .with("geometry", geometry())
        .with("storage", storage())
        .with("epilogue", epilogue())
        .with("output", output());
  }

  @Override
  default List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output(), target)
        .window(geometry())
        .fact("C", inputShape().dim(-1))
        .fact("K", filter().dims().dim(0))
        .fact("GROUPS", groups())
        .storage(storage())
        .flag("PROLOGUE", input().asView().isEmpty())
        .flag("CONSTANT_FILTER", filter().isConstant())
        .operand("input", input(), inputShape())
        .operand("filter", filter())
        .build(epilogue());
  }

  @Override
  default OptionalLong flops() {
    return OptionalLong.of(output().shape().size() * 2 * depth());
  }

  @Override
  default String outline() {
    return "%s -> %s%s%s"
        .formatted(
            Outline.sizes(inputShape().fixed()),
            outChannels(),
            Outline.window(geometry()),
            groups() > 1 ? " groups=" + groups() : "");
  }
}
