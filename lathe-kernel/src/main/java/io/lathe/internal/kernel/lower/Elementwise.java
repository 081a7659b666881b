package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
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
  public TaskKey key() {
    return new TaskKey("Elementwise").with("value", value).with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    // Axes are put in the order of the output's memory, and merged where all views allow it.
    int[] order = output.layout().order();
    Formula ordered = value.mapViews(view -> view.permute(order));
    View permuted = output.permute(order);
    Shape shape = merged(Stream.concat(Stream.of(permuted), ordered.loads().stream()).toList());
    UnaryOperator<View> merge = view -> view.reshape(shape).orElseThrow();
    Formula formula = ordered.mapViews(merge);
    View written = merge.apply(permuted);
    Layout source = formula.mainLoad().orElse(written).layout();
    List<Match> matches = new ArrayList<>();
    IntStream.range(0, shape.rank() - 1)
        .filter(axis -> source.stride(axis) == 1 && source.stride(-1) != 1)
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
  public Operation sliced(BatchSlice slice) {
    return new Elementwise(slice.formula(value), slice.output(output, 0));
  }

  private static Shape merged(List<View> views) {
    Shape shape = views.getFirst().shape();
    List<Long> dims = new ArrayList<>(List.of(1L));
    int previous = -1;
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (shape.dim(axis) > 1) {
        int from = Math.max(previous, 0);
        int to = axis + 1;
        boolean joins = views.stream().allMatch(view -> view.layout().runs(from, to).size() == 1);
        dims.add(shape.dim(axis) * (joins ? dims.removeLast() : 1));
        previous = axis;
      }
    }
    return Shape.of(dims.stream().mapToLong(Long::longValue).toArray());
  }

  private static List<Match> transpose(Formula value, View output, int readAxis, Target target) {
    Shape shape = output.shape();
    int last = shape.rank() - 1;
    int[] batch = IntStream.range(0, last).filter(axis -> axis != readAxis).toArray();
    int[] reading = IntStream.concat(IntStream.of(batch), IntStream.of(last, readAxis)).toArray();
    int[] writing = IntStream.concat(IntStream.of(batch), IntStream.of(readAxis, last)).toArray();
    return new Match.Builder(TRANSPOSE, output.permute(writing), target)
        .fact("BATCH", output.rows() / shape.dim(readAxis))
        .fact("A", shape.dim(readAxis))
        .fact("B", shape.dim(last))
        .operand(
            "value", value.mapViews(view -> view.permute(reading)), output.permute(reading).shape())
        .build(Formula.RESULT);
  }
}
