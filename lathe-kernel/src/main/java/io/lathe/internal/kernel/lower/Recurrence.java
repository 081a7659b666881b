package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.OptionalLong;

/**
 * The steps of a recurrent layer. The products with its inputs are no part of it.
 *
 * @param gates what the inputs and biases add: direction, item, step, gate and unit
 * @param filter the recurrent weights: direction, unit read, gate and unit
 * @param extra an LSTM's peepholes, or the bias of a GRU's candidate: direction, gate and unit
 * @param output direction, item, step, unit. Two more steps hold the last state and the last cell.
 */
public record Recurrence(
    Cell cell,
    boolean backwards,
    float clip,
    Formula gates,
    View filter,
    Formula extra,
    Formula hidden,
    Formula memory,
    Formula lengths,
    View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "recurrence",
          "gates filter extra hidden memory lengths",
          "DIRECTIONS BATCH STEPS GATES CELL BACKWARDS CLIP",
          true,
          """
          about A recurrent layer. CELL is 0 for tanh, 1 for ReLU, 2 and 3 for a GRU that resets before and after its product, 4 for an LSTM, and 5 for one with coupled gates.
          let WIDTH = GATES * COLUMNS
          loops d<DIRECTIONS b<BATCH
          reads gates[DIRECTIONS][BATCH][STEPS][WIDTH] filter[DIRECTIONS][COLUMNS][WIDTH] extra[DIRECTIONS][WIDTH] hidden[DIRECTIONS][BATCH][COLUMNS] memory[DIRECTIONS][BATCH][COLUMNS] lengths[BATCH][1]

          auto state = start(hidden, memory, d, b);
          for (int step = 0; step < lengths[b][0]; step++) {
            const int t = d + BACKWARDS ? lengths[b][0] - 1 - step : step;
            state = cell(state, gates, filter, extra, d, b, t);
            yield t state.hidden;
          }
          """);

  @Override
  public List<Formula> reads() {
    return List.of(gates, Formula.of(filter), extra, hidden, memory, lengths);
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Recurrence")
        .with("cell", cell)
        .with("backwards", backwards)
        .with("clip", clip)
        .with("gates", gates)
        .with("filter", filter)
        .with("extra", extra)
        .with("hidden", hidden)
        .with("memory", memory)
        .with("lengths", lengths)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Dims out = output.dims();
    Size width = filter.dims().dim(-1);
    Dims state = out.then(2, out.dim(3));
    return new Match.Builder(PATTERN, output, target)
        .fact("DIRECTIONS", out.dim(0))
        .fact("BATCH", out.dim(1))
        .fact("STEPS", out.dim(2).minus(2))
        .fact("GATES", width.floorDiv(out.dim(3)))
        .fact("CELL", List.of(Cell.values()).indexOf(cell))
        .flag("BACKWARDS", backwards)
        .real("CLIP", clip)
        .operand("gates", gates, out.then(2, out.dim(2).minus(2), width))
        .operand("filter", filter)
        .operand("extra", extra, Dims.of(out.dim(0), width))
        .operand("hidden", hidden, state)
        .operand("memory", memory, state)
        .operand("lengths", lengths, Dims.of(out.dim(1), Size.ONE))
        .build(Formula.RESULT);
  }

  @Override
  public Operation resized(Resizing to) {
    return to.coupled(
        new Recurrence(
            cell,
            backwards,
            clip,
            to.formula(gates),
            to.view(filter),
            to.formula(extra),
            to.formula(hidden),
            to.formula(memory),
            to.formula(lengths),
            to.view(output)));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(
        2 * filter.shape().size() * output.shape().dim(1) * (output.shape().dim(2) - 2));
  }

  /** What one step computes. Kernels know each by its position here. */
  public enum Cell {
    TANH,
    RELU,
    GRU,
    LINEAR_GRU,
    LSTM,
    COUPLED_LSTM
  }
}
