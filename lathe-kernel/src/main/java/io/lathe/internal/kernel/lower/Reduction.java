package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Combines each {@code length} consecutive rows of the input into one row of the output. */
public record Reduction(Combine combine, Formula input, Size length, Formula epilogue, View output)
    implements Operation {
  public static final OperatorPattern PATTERN =
      new OperatorPattern(
          "reduction",
          "input",
          "LENGTH " + OperatorPattern.COMBINE,
          true,
          """
          about Each LENGTH consecutive rows are combined into one.
          loops row<ROWS column<COLUMNS
          reads input[ROWS][LENGTH][COLUMNS]

          float result = 0;
          if (COMBINE == MAX) result = -INFINITY;
          if (COMBINE == MIN) result = INFINITY;
          for (int i = 0; i < LENGTH; i++) {
            if (COMBINE == SUM || COMBINE == MEAN) result += input[row][i][column];
            if (COMBINE == MAX) result = op::max(result, input[row][i][column]);
            if (COMBINE == MIN) result = op::min(result, input[row][i][column]);
          }
          if (COMBINE == MEAN) result /= LENGTH;
          return result;
          """);

  @Override
  public List<Formula> reads() {
    return List.of(input, epilogue);
  }

  @Override
  public Optional<Formula> streamed() {
    return Optional.of(input).filter(_ -> !output.isStatus());
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Reduction")
        .with("combine", combine)
        .with("input", input)
        .with("length", length)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return new Match.Builder(PATTERN, output, target)
        .fact("LENGTH", length)
        .combine(combine)
        .operand("input", input, Dims.of(output.dims().rows().times(length), output.dims().dim(-1)))
        .build(epilogue);
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(output.shape().size() * length.value());
  }

  @Override
  public String outline() {
    return "%s of %s -> %s"
        .formatted(combine.name().toLowerCase(Locale.ROOT), length, Outline.sizes(output.shape()));
  }

  @Override
  public Operation resized(Resizing to) {
    // Where axis 0 is reduced, the output has one position on it, and could not be divided.
    return new Reduction(
        combine, to.formula(input), to.size(length), to.formula(epilogue), to.output(output, 1));
  }

  static List<Integer> reducedAxes(SizedGraph graph, Node node) {
    int rank = graph.dims(node.input(0)).rank();
    if (node.op().startsWith("Global")) {
      return IntStream.range(2, rank).boxed().toList();
    }
    long[] axes = graph.integers(node, "axes", 1).orElse(new long[0]);
    if (axes.length == 0 && node.intAttribute("noop_with_empty_axes", 0) == 0) {
      return IntStream.range(0, rank).boxed().toList();
    }
    return Arrays.stream(axes)
        .mapToObj(axis -> Math.floorMod(axis, rank))
        .distinct()
        .sorted()
        .toList();
  }

  /**
   * Arranges a tensor's axes as kept ones, then reduced ones, then the kept axis that is contiguous
   * in memory. An axis of size 1 is appended to play that part when there is none.
   */
  record Axes(Dims shape, List<Integer> reduced, List<Integer> order) {
    static Axes of(Layout source, List<Integer> reduced) {
      int rank = source.dims().rank();
      int last =
          IntStream.range(0, rank)
              .filter(axis -> !reduced.contains(axis) && source.step(axis).is(1))
              .findFirst()
              .orElse(rank);
      IntStream kept =
          IntStream.rangeClosed(0, rank).filter(a -> a != last && !reduced.contains(a));
      return new Axes(
          source.dims(),
          reduced,
          Stream.of(
                  kept, Arrays.stream(source.order()).filter(reduced::contains), IntStream.of(last))
              .flatMap(IntStream::boxed)
              .toList());
    }

    Size length() {
      return Size.product(reduced.stream().map(shape::dim).toList());
    }

    View input(View view) {
      return arrange(view, shape);
    }

    View output(View view) {
      return arrange(view, collapsed(shape, reduced));
    }

    private View arrange(View view, Dims dims) {
      return view.reshape(dims.then(dims.rank(), Size.ONE))
          .orElseThrow()
          .permute(order.stream().mapToInt(axis -> axis).toArray());
    }
  }

  /** Returns a shape with one position left on some of its axes. */
  static Dims collapsed(Dims shape, List<Integer> axes) {
    Dims narrow = shape;
    for (int axis : axes) {
      narrow = narrow.with(axis, Size.ONE);
    }
    return narrow;
  }

  static Operation lower(Site site, Combine combine) {
    Formula input = site.input();
    Axes axes = Axes.of(input.denseLayout(site.inShape), reducedAxes(site.graph, site.node));
    return new Reduction(
        combine,
        input.mapViews(axes::input),
        axes.length(),
        site.finish(axes::output),
        axes.output(site.output(Layout.rowMajor(site.outShape))));
  }
}
