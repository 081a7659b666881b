package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes a formula's value. */
public record Elementwise(Formula value, View output) implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "elementwise",
          "value",
          "TRANSPOSES",
          false,
          """
          about A chain of element-wise operators, all of which are in the hook `value`.
          loops row<ROWS column<COLUMNS
          reads value[ROWS][COLUMNS]

          return value[row][column];
          """);

  /** An element-wise step that is read along one axis and written along another. */
  public static final OperatorPattern TRANSPOSE =
      new OperatorPattern(
          "transpose",
          "value",
          "BATCH A B",
          false,
          """
          about BATCH matrices change their layout. Any element-wise operators are in the hook `value`.
          loops batch<BATCH a<A b<B
          reads value[BATCH][B][A]

          return value[batch][b][a];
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
    return new TaskKey("Elementwise").with("value", value).with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    // Axes are put in the order of the output's memory, and merged where all views allow it.
    int[] order = output.layout().order();
    Formula ordered = value.mapViews(view -> view.permute(order));
    View permuted = output.permute(order);
    Dims shape = merged(Stream.concat(Stream.of(permuted), ordered.views().stream()).toList());
    UnaryOperator<View> merge = view -> view.reshape(shape).orElseThrow();
    Formula formula = ordered.mapViews(merge);
    View written = merge.apply(permuted);
    Layout source = formula.mainLoad().orElse(written).layout();
    List<Match> matches = new ArrayList<>();
    IntStream.range(0, shape.rank() - 1)
        .filter(axis -> source.step(axis).is(1) && !source.step(-1).is(1))
        .limit(1)
        .forEach(axis -> matches.addAll(transpose(formula, written, axis, target)));
    matches.addAll(
        new Match.Builder(PATTERN, written, target)
            .flag("TRANSPOSES", !matches.isEmpty())
            .operand("value", formula, shape)
            .build(Formula.RESULT));
    return matches;
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(0);
  }

  @Override
  public Operation resized(Resizing to) {
    return new Elementwise(to.formula(value), to.output(output, 0));
  }

  private static Dims merged(List<View> views) {
    Dims shape = views.getFirst().dims();
    List<Size> dims = new ArrayList<>(List.of(Size.ONE));
    int previous = -1;
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (!shape.dim(axis).is(1) && !shape.dim(axis).is(0)) {
        int from = Math.max(previous, 0);
        int to = axis + 1;
        boolean joins = views.stream().allMatch(view -> view.layout().runs(from, to).size() == 1);
        dims.add(shape.dim(axis).times(joins ? dims.removeLast() : Size.ONE));
        previous = axis;
      }
    }
    return new Dims(dims);
  }

  private static List<Match> transpose(Formula value, View output, int readAxis, Target target) {
    Dims shape = output.dims();
    int last = shape.rank() - 1;
    int[] batch = IntStream.range(0, last).filter(axis -> axis != readAxis).toArray();
    int[] reading = IntStream.concat(IntStream.of(batch), IntStream.of(last, readAxis)).toArray();
    int[] writing = IntStream.concat(IntStream.of(batch), IntStream.of(readAxis, last)).toArray();
    return new Match.Builder(TRANSPOSE, output.permute(writing), target)
        .fact("BATCH", shape.permute(batch).size())
        .fact("A", shape.dim(readAxis))
        .fact("B", shape.dim(last))
        .operand(
            "value", value.mapViews(view -> view.permute(reading)), output.permute(reading).dims())
        .build(Formula.RESULT);
  }
}
