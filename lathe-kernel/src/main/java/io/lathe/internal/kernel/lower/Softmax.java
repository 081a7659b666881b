package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Softmax, or its logarithm, along the last axis. */
public record Softmax(boolean logarithm, Formula input, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "softmax",
          "input",
          "LOGARITHM",
          true,
          """
          about Softmax, or its LOGARITHM, over each row.
          loops row<ROWS
          reads input[ROWS][COLUMNS]

          float largest = -INFINITY, sum = 0;
          for (int c = lane; c < COLUMNS; c += LANES) largest = op::max(largest, input[row][c]);
          largest = op::combine_lanes<op::MAX, LANES>(largest);
          for (int c = lane; c < COLUMNS; c += LANES) sum += expf(input[row][c] - largest);
          sum = op::combine_lanes<op::SUM, LANES>(sum);
          for (int c = lane; c < COLUMNS; c += LANES) {
            float result = input[row][c] - largest;
            if (LOGARITHM) result -= logf(sum);
            if (!LOGARITHM) result = expf(result) / sum;
            yield c result;
          }
          """);

  /** A maximum, a difference, an exponential, a sum and a quotient. */
  static final int FLOPS_PER_VALUE = 5;

  @Override
  public List<Formula> reads() {
    return List.of(input, epilogue);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Softmax")
        .with("logarithm", logarithm)
        .with("input", input)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .flag("LOGARITHM", logarithm)
        .operand("input", input, output.dims())
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * FLOPS_PER_VALUE);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Softmax(logarithm, to.formula(input), to.formula(epilogue), to.output(output, 1));
  }

  /** Before opset 13 the operator runs over all axes from the named one on. */
  static Optional<String> refusal(SizedGraph graph, Node node) {
    Dims shape = graph.dims(node.input(0));
    return Support.when(
        graph.opset() < 13
            && IntStream.range(axis(graph, node) + 1, shape.rank())
                .anyMatch(later -> !shape.dim(later).is(1)),
        "it runs over several axes");
  }

  private static int axis(SizedGraph graph, Node node) {
    int rank = graph.dims(node.input(0)).rank();
    return Math.floorMod(node.intAttribute("axis", graph.opset() >= 13 ? -1 : 1), rank);
  }

  static Operation lower(Site site, boolean logarithm) {
    Dims shape = site.inShape;
    int rank = shape.rank();
    int axis = axis(site.graph, site.node);
    UnaryOperator<View> arrange = view -> view.permute(Layout.axisLast(rank, axis));
    Formula input = site.input();
    return new Softmax(
        logarithm,
        input.mapViews(arrange),
        site.finish(arrange),
        arrange.apply(site.output(input.denseLayout(shape))));
  }
}
