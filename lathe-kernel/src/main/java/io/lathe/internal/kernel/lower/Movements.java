package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Lowers operators that only rearrange elements: to a view where strides can, else to copies. */
final class Movements {
  static final Set<String> NAMES =
      Set.of(
          "Concat",
          "Expand",
          "Flatten",
          "Identity",
          "Pad",
          "Reshape",
          "Slice",
          "Split",
          "Squeeze",
          "Transpose",
          "Unsqueeze");

  private final SizedGraph graph;
  private final Values values;

  private final LoweringState state;

  Movements(LoweringState state) {
    this.state = state;
    this.graph = state.graph();
    this.values = state.values();
  }

  static boolean covers(SizedGraph graph, Node node) {
    return node.is("Pad")
        ? onlyAddsConstants(graph, node)
        : (node.domain().isEmpty() && NAMES.contains(node.op())) || isUnitPool(graph, node);
  }

  /** Whether the node's result is its input's memory, and so cannot be placed elsewhere. */
  static boolean isView(SizedGraph graph, Node node) {
    return covers(graph, node) && !node.is("Concat") && !node.is("Pad");
  }

  /** Exporters write an adaptive pool that has nothing to do as a pool of one pixel. */
  static boolean isUnitPool(SizedGraph graph, Node node) {
    return node.is("AveragePool")
        && allAre(1, node.intsAttribute("kernel_shape"))
        && allAre(1, node.intsAttribute("strides"))
        && graph.dims(node.input(0)).equals(graph.dims(node.output()));
  }

  private static boolean allAre(long expected, Optional<long[]> values) {
    return values.stream().flatMapToLong(Arrays::stream).allMatch(value -> value == expected);
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    return switch (node.op()) {
      case "Slice" ->
          graph
              .unlessSizes(node, 1)
              .or(() -> graph.unlessConstant(node, 3, 4))
              .or(() -> sliceRefusal(graph, node));
      case "Flatten", "Reshape", "Squeeze", "Unsqueeze" ->
          Support.when(
              Layout.rowMajor(graph.dims(node.input(0)))
                  .reshape(graph.dims(node.output()))
                  .isEmpty(),
              "the sizes %s and %s are not known to hold as many elements"
                  .formatted(graph.dims(node.input(0)), graph.dims(node.output())));
      case "Split" -> Support.when(node.outputs().contains(""), "it leaves out a part");

      default -> Optional.empty();
    };
  }

  private static Optional<String> sliceRefusal(SizedGraph graph, Node node) {
    return Support.when(
        starts(graph, node).stream()
            .anyMatch(start -> !start.isAtLeast(Size.ZERO) && !Size.of(-1).isAtLeast(start)),
        "the end from which it counts depends on an open size");
  }

  /** A start beyond every tensor's end means the same as any other, and must not overflow. */
  private static List<Size> starts(SizedGraph graph, Node node) {
    List<Size> given =
        node.hasInput(1)
            ? graph.sizes(node.input(1))
            : Size.listOf(node.intsAttribute("starts").orElseThrow());
    return given.stream()
        .map(
            start ->
                start.isFixed()
                    ? Size.of(Math.clamp(start.value(), Integer.MIN_VALUE, Integer.MAX_VALUE))
                    : start)
        .toList();
  }

  private static boolean onlyAddsConstants(SizedGraph graph, Node pad) {
    return graph.unlessConstant(pad, 1, 3).isEmpty()
        && pad.textAttribute("mode", "constant").equals("constant")
        && Arrays.stream(graph.integers(pad, "pads", 1).orElseThrow()).allMatch(each -> each >= 0);
  }

  /** Defines the node's results, and returns the copies that this takes. */
  List<Operation> lower(Node node) {
    if (node.is("Concat")) {
      return concat(node);
    }
    View input = values.view(node.input(0));
    Dims shape = graph.dims(node.output());
    switch (node.op()) {
      case "Pad" -> {
        return pad(node, input);
      }
      case "Expand" -> values.define(node.output(), input.broadcast(shape));
      case "Transpose" -> values.define(node.output(), transpose(node, input));
      case "Slice" -> values.define(node.output(), slice(node, input));
      case "Split" -> split(node, input);
      default -> {
        return reshape(node, input);
      }
    }
    return List.of();
  }

  private List<Operation> reshape(Node node, View input) {
    Dims shape = graph.dims(node.output());
    Optional<View> view = input.reshape(shape);
    if (view.isPresent()) {
      values.define(node.output(), view.get());
      return List.of();
    }
    View copy = View.temporary(input.type(), input.dims());
    values.define(node.output(), copy.reshape(shape).orElseThrow());
    return List.of(new Elementwise(state.hazards().read(input), copy));
  }

  private static View transpose(Node node, View input) {
    int rank = input.dims().rank();
    return input.permute(
        node.intsAttribute("perm")
            .map(perm -> Arrays.stream(perm).mapToInt(axis -> Math.floorMod(axis, rank)))
            .orElseGet(() -> IntStream.range(0, rank).map(axis -> rank - 1 - axis))
            .toArray());
  }

  /** Shape inference has worked out how many positions each axis keeps. */
  private View slice(Node node, View input) {
    List<Size> starts = starts(graph, node);
    long[] axes = axes(graph, node, starts.size());
    Optional<long[]> steps = graph.integers(node, "steps", 4);
    Dims result = graph.dims(node.output());
    View view = input;
    for (int i = 0; i < starts.size(); i++) {
      int axis = Math.floorMod(axes[i], result.rank());
      Size size = input.dims().dim(axis);
      Size given = starts.get(i);
      Size start =
          (given.isAtLeast(Size.ZERO) ? given : given.plus(size)).min(size.minus(1)).max(Size.ZERO);
      view = view.slice(axis, start, result.dim(axis), steps.isPresent() ? steps.get()[i] : 1);
    }
    return view;
  }

  static long[] axes(SizedGraph graph, Node node, int count) {
    return graph.integers(node, "axes", 3).orElseGet(() -> LongStream.range(0, count).toArray());
  }

  private void split(Node node, View input) {
    int axis = Math.floorMod(node.intAttribute("axis", 0), input.dims().rank());
    Size start = Size.ZERO;
    for (String output : node.outputs()) {
      Size count = graph.dims(output).dim(axis);
      values.define(output, input.slice(axis, start, count, 1));
      start = start.plus(count);
    }
  }

  private List<Operation> concat(Node node) {
    View whole = values.allocate(node.output(), values.concatLayout(graph.dims(node.output())));
    List<View> parts = values.parts(node, whole);
    List<Operation> copies = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      View source = values.view(node.inputs().get(i));
      if (!source.equals(parts.get(i))) {
        copies.add(new Elementwise(state.hazards().read(source), parts.get(i)));
      }
    }
    return copies;
  }

  private List<Operation> pad(Node node, View input) {
    long[] pads = graph.integers(node, "pads", 1).orElseThrow();
    Dims shape = graph.dims(node.output());
    View whole = values.allocate(node.output(), Layout.dense(shape, input.layout().order()));
    long[] axes = axes(graph, node, pads.length / 2);
    View inner = whole;
    for (int i = 0; i < axes.length; i++) {
      int axis = Math.floorMod(axes[i], shape.rank());
      inner = inner.slice(axis, Size.of(pads[i]), input.dims().dim(axis), 1);
    }
    Formula fill =
        node.hasInput(2)
            ? new FormulaBuilder(state, shape).build(List.of(), node.input(2))
            : new Formula(List.of(new Formula.Real(node.floatAttribute("value", 0))));
    return List.of(
        new Elementwise(fill, whole), new Elementwise(state.hazards().read(input), inner));
  }
}
