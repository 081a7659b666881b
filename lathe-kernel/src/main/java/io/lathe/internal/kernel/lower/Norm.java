package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Scales each row to a mean square of 1, after taking away its mean if {@code centered}. */
public record Norm(boolean centered, float epsilon, Formula input, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "normalization",
          "input",
          "CENTERED EPSILON",
          true,
          """
          about LayerNorm, or without CENTERED RMSNorm. Its scale and bias are in the epilogue.
          loops row<ROWS
          reads input[ROWS][COLUMNS]

          float mean = 0, squares = 0;
          if (CENTERED) {
            for (int c = lane; c < COLUMNS; c += LANES) mean += input[row][c];
            mean = op::combine_lanes<op::SUM, LANES>(mean);
            mean /= COLUMNS;
          }
          for (int c = lane; c < COLUMNS; c += LANES) {
            const float deviation = input[row][c] - mean;
            squares += deviation * deviation;
          }
          squares = op::combine_lanes<op::SUM, LANES>(squares);
          const float scale = 1.0f / sqrtf(squares / COLUMNS + EPSILON);
          for (int c = lane; c < COLUMNS; c += LANES) {
            yield c (input[row][c] - mean) * scale;
          }
          """);

  /** A norm's kernel keeps a row in the registers of one block. */
  private static final int MAX_NORM_WIDTH = 32768;

  @Override
  public List<Formula> reads() {
    return List.of(input, epilogue);
  }

  @Override
  public Optional<Formula> streamed() {
    return Optional.of(input);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Norm")
        .with("centered", centered)
        .with("epsilon", epsilon)
        .with("input", input)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .flag("CENTERED", centered)
        .real("EPSILON", epsilon)
        .operand("input", input, output.dims())
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * (centered ? 5 : 3));
  }

  @Override
  public Operation resized(Resizing to) {
    return new Norm(
        centered, epsilon, to.formula(input), to.formula(epilogue), to.output(output, 1));
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return Support.when(
        Support.mayExceed(graph.dims(node.input(0)).dim(-1), MAX_NORM_WIDTH),
        "its rows are longer than " + MAX_NORM_WIDTH);
  }

  static Operation lower(Site site, boolean centered) {
    Node node = site.node;
    FormulaBuilder epilogue = site.epilogue;
    int own = epilogue.apply("mul", epilogue.result(), epilogue.value(node.input(1)));
    if (node.hasInput(2)) {
      own = epilogue.apply("add", own, epilogue.value(node.input(2)));
    }
    return new Norm(
        centered,
        node.floatAttribute("epsilon", 1e-5f),
        site.input(),
        site.finish(own, view -> view),
        site.output(Layout.rowMajor(site.outShape)));
  }
}
