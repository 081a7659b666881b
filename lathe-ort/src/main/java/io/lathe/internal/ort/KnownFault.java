package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The optimizations that ONNX Runtime 1.29 gets wrong, each with the pattern on which it does. A
 * session goes without one only if its model has that pattern, so that other models lose no speed.
 */
enum KnownFault {
  /** The Pad's zeros become the pool's own padding, which no maximum sees. */
  PAD_BEFORE_MAX_POOL("MaxPool", (pool, view) -> isPadded(pool, 0, view), "Pad_Fusion"),

  /** With ceil_mode the last window is lost, and padding as wide as the kernel is refused. */
  PAD_BEFORE_AVERAGE_POOL("AveragePool", (pool, view) -> isPadded(pool, 0, view), "Pad_Fusion"),

  /** A Pad of the weights is taken for one of the image. */
  PADDED_WEIGHTS("Conv", (conv, view) -> isPadded(conv, 1, view), "Pad_Fusion"),

  /** A Transpose that moves nothing still flips the flag of the Gemm beside it. */
  IDLE_TRANSPOSE("Transpose", (node, _) -> ascends(node, "perm"), "GemmTransposeFusion"),

  /** A transposed matrix times a vector loses its transposition. */
  TRANSPOSE_TIMES_VECTOR("MatMul", KnownFault::transposesForVector, "MatmulTransposeFusion"),

  /** Whatever has the outline of a norm becomes one, with its operands and attributes unread. */
  ALMOST_A_NORM(
      "Div",
      KnownFault::isAlmostNorm,
      "LayerNormFusionL1",
      "LayerNormFusionL2",
      "SimplifiedLayerNormFusion"),

  /** A norm over several axes, after an Add, becomes one over the last. */
  NORM_OF_SEVERAL_AXES("LayerNormalization", KnownFault::spansAxes, "SkipLayerNormFusion"),

  /** (1 / x) * y becomes y / x, also for integers, and where the 1 adds axes. */
  RECIPROCAL("Div", KnownFault::isOddReciprocal, "DivMulFusion"),

  /** A Relu before a Clip of integers or doubles makes the model fail to load. */
  RELU_BEFORE_CLIP("Clip", KnownFault::clipsOddType, "FuseReluClip"),

  /** x * sigmoid(x) becomes an operator that has no kernel for doubles. */
  SIGMOID_OF_DOUBLES("Sigmoid", KnownFault::readsDoubles, "QuickGeluFusion"),

  /** A Gather of a Range becomes a Slice, to which negative and outlying indices mean otherwise. */
  GATHER_OF_RANGE("Gather", KnownFault::gathersRange, "GatherToSliceFusion"),

  /** Two roundings to different grids become one. */
  QUANTIZED_TWICE("QuantizeLinear", KnownFault::requantizes, "DoubleQDQPairsRemover"),

  /** A constant that widens an integer product of one column is taken for its bias. */
  WIDENING_BIAS("Add", KnownFault::widensIntegerProduct, "MatMulIntegerToFloatFusion"),

  /** The blocked layout reads a Resize's scales in the order of the tensor's axes. */
  RESIZE_OF_REORDERED_AXES(
      "Resize",
      (node, _) -> node.intsAttribute("axes").isPresent() && !ascends(node, "axes"),
      "NchwcTransformer"),

  /** A Transpose is moved past a Pad as if that named every axis. */
  PAD_OF_SOME_AXES(
      "Pad",
      (pad, _) -> pad.hasInput(3),
      "TransposeOptimizer",
      "TransposeOptimizer_CPUExecutionProvider");

  /** The session option that lists optimizers, with semicolons between them. */
  static final String DISABLED = "optimization.disable_specified_optimizers";

  private final String op;

  @SuppressWarnings("ImmutableEnumChecker") // The patterns hold no state.
  private final BiPredicate<Node, GraphView> pattern;

  private final String optimizers;

  KnownFault(String op, BiPredicate<Node, GraphView> pattern, String... optimizers) {
    this.op = op;
    this.pattern = pattern;
    this.optimizers = String.join(";", optimizers);
  }

  /** Switches off what would go wrong on a model, beside what the options switch off already. */
  static void avoid(OnnxModel model, OrtSession.SessionOptions options) throws OrtException {
    List<String> names = new ArrayList<>(optimizersAgainst(model));
    if (!names.isEmpty()) {
      Optional.ofNullable(options.getConfigEntries().get(DISABLED)).ifPresent(names::add);
      options.addConfigEntry(DISABLED, String.join(";", names));
    }
  }

  /** Returns the names of the optimizers that a model must go without. */
  static List<String> optimizersAgainst(OnnxModel model) {
    return in(model).stream()
        .flatMap(fault -> Arrays.stream(fault.optimizers.split(";", -1)))
        .distinct()
        .toList();
  }

  static Set<KnownFault> in(OnnxModel model) {
    Set<KnownFault> found = EnumSet.noneOf(KnownFault.class);
    // ONNX Runtime inlines a model's own functions before it optimizes.
    boolean flat = LocalFunctions.names(model).isEmpty();
    search(
        (flat ? model : ShapeInference.infer(LocalFunctions.inline(model))).graph(), null, found);
    return found;
  }

  private static void search(Graph graph, @Nullable GraphView outer, Set<KnownFault> found) {
    GraphView view = new GraphView(graph, outer);
    KnownFault[] all = values();
    for (Node node : graph.nodes()) {
      for (KnownFault fault : all) {
        if (node.is(fault.op) && node.hasInput(0) && fault.pattern.test(node, view)) {
          found.add(fault);
        }
      }
      Subgraphs.of(node).forEach(body -> search(body, view, found));
    }
  }

  /** Transposes that cancel are removed first, and a constant If gives way to its branch. */
  private static boolean isPadded(Node node, int operand, GraphView view) {
    return view.source(node, operand, "Pad").isPresent()
        || view.source(node, operand, "If").isPresent()
        || view.source(node, operand, "Transpose")
            .filter(transpose -> isPadded(transpose, 0, view))
            .isPresent();
  }

  private static boolean ascends(Node node, String attribute) {
    return node.intsAttribute(attribute)
        .filter(axes -> IntStream.range(1, axes.length).allMatch(i -> axes[i - 1] < axes[i]))
        .filter(axes -> LongStream.of(axes).map(Long::signum).noneMatch(sign -> sign < 0))
        .isPresent();
  }

  private static boolean transposesForVector(Node product, GraphView view) {
    return view.source(product, 0, "Transpose").isPresent()
        && product.hasInput(1)
        && view.dims(product.input(1))
            .map(dims -> dims.size() == 1)
            .orElseGet(() -> view.source(product, 1, "Transpose").isEmpty());
  }

  private static boolean isAlmostNorm(Node div, GraphView view) {
    Node add = view.source(div, "Sqrt").flatMap(root -> view.source(root, 0, "Add")).orElse(null);
    Node mean = add == null ? null : view.source(add, "ReduceMean").orElse(null);
    Node power = mean == null ? null : view.source(mean, 0, "Pow").orElse(null);
    if (add == null || mean == null || power == null) {
      return false;
    }
    Optional<Node> centring =
        view.source(power, 0, "Sub").filter(sub -> view.source(sub, "ReduceMean").isPresent());
    boolean centresOtherwise =
        centring.isPresent()
            && view.source(centring.get(), 1, "ReduceMean")
                .filter(first -> first.intAttribute("keepdims", 1) == 1)
                .isEmpty();
    boolean scaleMayWiden =
        view.dims(power.input(0))
            .filter(dims -> !dims.isEmpty() && dims.getLast().equals(new Dim.Fixed(1)))
            .isPresent();
    boolean hasEpsilon =
        view.number(add, 1).isPresent() || (centring.isEmpty() && view.number(add, 0).isPresent());
    return centresOtherwise
        || scaleMayWiden
        || !hasEpsilon
        || view.source(div, 1, "Sqrt").isEmpty()
        || mean.intAttribute("keepdims", 1) != 1
        || !view.number(power, 1).equals(Optional.of(2.0));
  }

  private static boolean spansAxes(Node norm, GraphView view) {
    long axis = norm.intAttribute("axis", -1);
    return axis != -1 && view.dims(norm.input(0)).filter(dims -> axis == dims.size() - 1).isEmpty();
  }

  private static boolean isOddReciprocal(Node div, GraphView view) {
    return view.number(div, 0).equals(Optional.of(1.0))
        && view.type(div.input(0))
            .filter(one -> one.dataType().isFloat() && one.dims().equals(Optional.of(List.of())))
            .isEmpty();
  }

  private static boolean clipsOddType(Node clip, GraphView view) {
    return view.source(clip, 0, "Relu").isPresent()
        && view.constant(clip, 1).filter(low -> low.dataType() != DataType.FLOAT32).isPresent();
  }

  private static boolean readsDoubles(Node node, GraphView view) {
    return view.type(node.input(0)).filter(type -> type.dataType() == DataType.FLOAT64).isPresent();
  }

  private static boolean gathersRange(Node gather, GraphView view) {
    return view.source(gather, 1, "Range").isPresent();
  }

  private static boolean widensIntegerProduct(Node add, GraphView view) {
    return view.source(add, "Mul")
        .filter(scaled -> !view.dims(scaled.output()).equals(view.dims(add.output())))
        .flatMap(scaled -> view.source(scaled, "MatMulInteger"))
        .isPresent();
  }

  private static boolean requantizes(Node second, GraphView view) {
    return view.source(second, 0, "DequantizeLinear")
        .flatMap(between -> view.source(between, 0, "QuantizeLinear"))
        .filter(
            first ->
                !view.number(first, 1).equals(view.number(second, 1))
                    || !view.number(first, 2).equals(view.number(second, 2)))
        .isPresent();
  }
}
