package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Recurrence.Cell;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Lowers RNN, GRU and LSTM to one product for all steps' inputs, and a {@link Recurrence}. */
final class Recurrences {
  /** The kernel keeps the state and the gates in 48 KiB of shared memory. */
  private static final int MAX_UNITS = 2048;

  private static final Map<String, List<String>> ACTIVATIONS =
      Map.of(
          "RNN",
          List.of("Tanh"),
          "GRU",
          List.of("Sigmoid", "Tanh"),
          "LSTM",
          List.of("Sigmoid", "Tanh", "Tanh"));

  private Recurrences() {}

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return graph
        .unlessFixed(node, 1, 2)
        .or(() -> Support.when(node.intAttribute("layout", 0) != 0, "its batch comes first"))
        .or(() -> Support.when(cell(node).isEmpty(), "its activations are not the usual ones"))
        .or(
            () ->
                Support.when(
                    !fits(graph, node),
                    "the shapes of its operands are not known to fit each other"))
        .or(
            () ->
                Support.when(
                    graph.shape(node.input(2)).dim(2) > MAX_UNITS,
                    "it has more than " + MAX_UNITS + " units"))
        .or(
            () ->
                Decompositions.unlessCountable(
                    graph.dims(node.input(0)).rows().times(graph.dims(node.input(2)).rows()), 3));
  }

  private static boolean fits(SizedGraph graph, Node node) {
    Dims input = graph.dims(node.input(0));
    if (input.rank() != 3 || graph.dims(node.input(2)).rank() != 3) {
      return false;
    }
    Size directions = Size.of(node.textAttribute("direction", "").equals("bidirectional") ? 2 : 1);
    Size units = graph.dims(node.input(2)).dim(2);
    Size width = units.times(node.is("LSTM") ? 4 : node.is("GRU") ? 3 : 1);
    Dims state = Dims.of(directions, input.dim(1), units);
    List<Dims> wanted =
        List.of(
            input,
            Dims.of(directions, width, input.dim(2)),
            Dims.of(directions, width, units),
            Dims.of(directions, width.times(2)),
            Dims.of(input.dim(1)),
            state,
            state,
            Dims.of(directions, units.times(3)));
    return IntStream.range(0, wanted.size())
        .filter(node::hasInput)
        .allMatch(i -> graph.dims(node.input(i)).equals(wanted.get(i)));
  }

  private static Optional<Cell> cell(Node node) {
    List<String> usual = Objects.requireNonNull(ACTIVATIONS.get(node.op()));
    List<String> given =
        node.attribute("activations", Attribute.Texts.class)
            .map(Attribute.Texts::values)
            .orElse(usual);
    if (!IntStream.range(0, given.size())
        .allMatch(i -> given.get(i).equals(usual.get(i % usual.size())))) {
      return Optional.of(Cell.RELU)
          .filter(_ -> node.is("RNN") && given.stream().allMatch("Relu"::equals));
    }
    return Optional.of(
        switch (node.op()) {
          case "GRU" ->
              node.intAttribute("linear_before_reset", 0) != 0 ? Cell.LINEAR_GRU : Cell.GRU;
          case "LSTM" -> node.intAttribute("input_forget", 0) != 0 ? Cell.COUPLED_LSTM : Cell.LSTM;
          default -> Cell.TANH;
        });
  }

  static void lower(PrimitiveSequence stages) {
    Node node = stages.node;
    Dims input = stages.input(0).dims();
    View filter = stages.input(2).permute(0, 2, 1);
    Size steps = input.dim(0);
    Size directions = filter.dims().dim(0);
    Size units = filter.dims().dim(1);
    Size width = filter.dims().dim(2);
    Dims state = Dims.of(directions, input.dim(1), units);
    IntFunction<Formula> initial =
        i -> stages.formula(node.hasInput(i) ? Expr.read(stages.input(i)) : Expr.real(0), state);
    Expr length =
        node.hasInput(4)
            ? Rearrangements.length(Expr.read(stages.input(4)), steps, node)
            : Expr.of(steps);

    View output = View.temporary(ElementType.F32, state.then(2, steps.plus(2), units));
    stages.add(
        new Recurrence(
            cell(node).orElseThrow(),
            node.textAttribute("direction", "").equals("reverse"),
            Math.min(node.floatAttribute("clip", Float.MAX_VALUE), Float.MAX_VALUE),
            stages.formula(gates(stages, units), state.then(2, steps, width)),
            filter,
            stages.formula(extra(stages, units), Dims.of(directions, width)),
            initial.apply(5),
            initial.apply(6),
            stages.formula(length, Dims.of(input.dim(1), Size.ONE)),
            output));
    stages.define(0, output.slice(2, Size.ZERO, steps, 1).permute(2, 0, 1, 3));
    for (int last = 0; last < 2; last++) {
      stages.define(
          1 + last, output.slice(2, steps.plus(last), Size.ONE, 1).reshape(state).orElseThrow());
    }
  }

  /** Returns what the input and the biases add, by direction, item, step, and gate and unit. */
  private static Expr gates(PrimitiveSequence stages, Size units) {
    View weights = stages.input(1);
    Size width = weights.dims().dim(1);
    Dims matrix = Dims.of(weights.dims().rows(), weights.dims().dim(2));
    View rows =
        weights
            .reshape(matrix)
            .or(
                () ->
                    stages
                        .write(View.temporary(ElementType.F32, weights.dims()), Expr.read(weights))
                        .reshape(matrix))
            .orElseThrow();
    View products = stages.multiply(Expr.read(stages.input(0)), stages.input(0).dims(), rows);
    Expr sum =
        Expr.read(
            products, List.of(Expr.at(2), Expr.at(1), Expr.at(0).times(width).plus(Expr.at(3))));
    if (!stages.node.hasInput(3)) {
      return sum;
    }
    Expr recurrent = bias(stages, Expr.at(3).plus(Expr.of(width)));
    Expr added = stages.node.is("GRU") ? Expr.at(3).isBelow(Expr.of(units.times(2))) : Expr.TRUE;
    return sum.plus(bias(stages, Expr.at(3))).plus(added.choose(recurrent, Expr.of(0)));
  }

  private static Expr bias(PrimitiveSequence stages, Expr position) {
    return Expr.read(stages.input(3), List.of(Expr.at(0), position));
  }

  private static Expr extra(PrimitiveSequence stages, Size units) {
    if (stages.node.hasInput(7)) {
      return new Expr.Read(
          stages.input(7), Expr.axes(0, 2), Expr.at(1).isBelow(Expr.of(units.times(3))));
    }
    return stages.node.is("GRU") && stages.node.hasInput(3)
        ? bias(stages, Expr.at(1).plus(Expr.of(units.times(3))))
        : Expr.real(0);
  }
}
