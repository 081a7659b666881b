package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The operators that lower to primitives: element-wise formulas that read at computed coordinates,
 * folds, scans, sorts, scatters, recurrences and products. Some also have an operation of their
 * own, and come here only with what that one refuses.
 */
final class Decompositions {
  private record Operator(Support.Limits limits, Consumer<PrimitiveSequence> lowering) {}

  private static final Map<String, Operator> OPERATORS = operators();

  /** Those whose results are elements of their operands, or lie between some. */
  private static final Set<String> MOVING =
      Set.of("DepthToSpace", "GatherND", "OneHot", "Pad", "SpaceToDepth", "Tile");

  private Decompositions() {}

  private static Map<String, Operator> operators() {
    Map<String, Operator> all = new HashMap<>();
    Support.Limits any = Support.Limits.NONE;
    add(all, "Tile", any, Rearrangements::tile);
    add(all, "DepthToSpace SpaceToDepth", any, Rearrangements::moveBlocks);
    add(all, "Pad", Rearrangements::padRefusal, Rearrangements::pad);

    add(all, "GatherND", any, Gathers::gather);
    add(all, "OneHot", any, Gathers::oneHot);
    add(all, "Scatter ScatterElements ScatterND", Gathers::scatterRefusal, Gathers::scatter);
    add(
        all,
        "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum",
        Statistics::reduceRefusal,
        Statistics::reduce);
    add(all, "ArgMax ArgMin", any, Statistics::argExtreme);

    add(all, "CumProd CumSum", (graph, node) -> graph.unlessConstant(node, 1), Statistics::scan);
    add(all, "TopK", any, Statistics::topK);
    add(all, "AveragePool MaxPool", GeneralWindows::poolRefusal, GeneralWindows::pool);
    add(all, "Conv ConvTranspose", GeneralWindows::convolutionRefusal, GeneralWindows::convolve);
    add(all, "Resize Upsample", Resizes::refusal, Resizes::decompose);
    add(all, "GridSample", Samplers::gridRefusal, Samplers::gridSample);
    add(all, "RoiAlign", Samplers::roiRefusal, Samplers::roiAlign);
    add(all, "STFT", Transforms::refusal, Transforms::shortTime);
    add(all, "DFT", Transforms::refusal, Transforms::discrete);
    add(all, "MatMul", IntegerOps::productRefusal, IntegerOps::multiply);
    add(all, "GRU LSTM RNN", Recurrences::refusal, Recurrences::lower);
    return Map.copyOf(all);
  }

  private static void add(
      Map<String, Operator> all,
      String names,
      Support.Limits limits,
      Consumer<PrimitiveSequence> lowering) {
    Stream.of(names.split(" ", -1)).forEach(name -> all.put(name, new Operator(limits, lowering)));
  }

  static Set<String> names() {
    return OPERATORS.keySet();
  }

  /** Whether a node, whose values have shapes and types, lowers this way if it lowers at all. */
  static boolean covers(SizedGraph graph, Node node) {
    if (!OPERATORS.containsKey(SizedGraph.operator(node))
        || CustomOperator.isDeclared(node)
        || Movements.covers(graph, node)) {
      return false;
    }
    return !Operations.names().contains(node.op()) || Operations.refusal(graph, node).isPresent();
  }

  static boolean moves(Node node) {
    return MOVING.contains(SizedGraph.operator(node));
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    boolean fromNothing =
        !node.op().startsWith("Reduce")
            && graph.dims(node.input(0)).isEmpty()
            && !results(node).allMatch(value -> graph.dims(value).isEmpty());
    return Support.when(fromNothing, Operations.FROM_NOTHING)
        .or(() -> operator(node).limits.refusal(graph, node));
  }

  /** Refuses a node for which a primitive would go through too many elements. */
  static Optional<String> unlessCountable(Size elements, long each) {
    return Support.when(
        elements.isFixed()
            && (double) elements.value() * (double) each > (double) Buffer.MAX_ELEMENTS,
        "it goes through 2^31 elements or more");
  }

  static List<Operation> lower(PrimitiveSequence stages) {
    Node node = stages.node;
    if (results(node).allMatch(value -> stages.graph.dims(value).isEmpty())) {
      IntStream.range(0, node.outputs().size()).filter(stages::hasOutput).forEach(stages::output);
    } else {
      operator(node).lowering.accept(stages);
    }
    return stages.operations();
  }

  private static Stream<String> results(Node node) {
    return node.outputs().stream().filter(value -> !value.isEmpty());
  }

  private static Operator operator(Node node) {
    return Objects.requireNonNull(OPERATORS.get(node.op()));
  }
}
