package io.lathe.internal.kernel.lower;

import static java.util.Map.entry;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.FusedOps;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The kinds of operation: their patterns, and the operators that lower to each. Those read many
 * elements for each they write, and so are the anchors of steps.
 */
public final class Operations {
  /** Those that a template can name after {@code @matches}. */
  public static final List<OperatorPattern> PATTERNS =
      List.of(
          Elementwise.PATTERN,
          Elementwise.TRANSPOSE,
          Contraction.PATTERN,
          Pooling.PATTERN,
          Reduction.PATTERN,
          Softmax.PATTERN,
          Norm.PATTERN,
          Resize.PATTERN,
          BatchedProduct.PATTERN,
          Attention.PATTERN,
          PackedAttention.PATTERN);

  /**
   * Those of the general primitives, which a template can name too. They have no scaffolds, as
   * their values are not always floats.
   */
  public static final List<OperatorPattern> PRIMITIVES =
      List.of(Fold.PATTERN, Scan.PATTERN, Sort.PATTERN, Scatter.PATTERN, Recurrence.PATTERN);

  static final String FROM_NOTHING = "it makes values from an empty tensor";

  /** Up to this many input channels, a convolution stages its input through its prologue once. */
  private static final int FEW_CHANNELS = 4;

  /** What an operator cannot take, and how it lowers the rest. */
  private record Operator(Support.Limits limits, Function<Site, List<Operation>> lowering) {}

  private static final Map<String, Operator> OPERATORS =
      Map.ofEntries(
          entry(
              "ConvTranspose",
              new Operator(TransposedConvolutions::refusal, TransposedConvolutions::lower)),
          one("Conv", Geometry::refusal, Convolution::lower),
          one("Gemm", Support.Limits.NONE, MatMul::lower),
          one("MatMul", Support.Limits.NONE, MatMul::lower),
          one("io.lathe.Attention", Attention::refusal, Attention::lower),
          one("io.lathe.PackedAttention", PackedAttention::refusal, PackedAttention::lower),
          one("MaxPool", Geometry::refusal, site -> Pooling.lower(site, Combine.MAX)),
          one("AveragePool", Geometry::refusal, site -> Pooling.lower(site, Combine.MEAN)),
          reduction("GlobalAveragePool", Combine.MEAN),
          reduction("GlobalMaxPool", Combine.MAX),
          reduction("ReduceMean", Combine.MEAN),
          reduction("ReduceMax", Combine.MAX),
          reduction("ReduceMin", Combine.MIN),
          reduction("ReduceSum", Combine.SUM),
          one("Softmax", Softmax::refusal, site -> Softmax.lower(site, false)),
          one("LogSoftmax", Softmax::refusal, site -> Softmax.lower(site, true)),
          one("io.lathe.LayerNorm", Norm::refusal, site -> Norm.lower(site, true)),
          one("io.lathe.RmsNorm", Norm::refusal, site -> Norm.lower(site, false)),
          one("Resize", Resizes::tableRefusal, Resizes::lower),
          one("Upsample", Resizes::tableRefusal, Resizes::lower));

  private static final Set<String> REREAD_INPUT =
      Set.of("Attention", "ConvTranspose", "Gemm", "MatMul", "Resize", "Upsample");

  private Operations() {}

  private static Map.Entry<String, Operator> one(
      String name, Support.Limits limits, Function<Site, Operation> lowering) {
    return entry(name, new Operator(limits, lowering.andThen(List::of)));
  }

  private static Map.Entry<String, Operator> reduction(String name, Combine combine) {
    return one(
        name,
        (graph, node) -> graph.unlessConstant(node, 1),
        site -> Reduction.lower(site, combine));
  }

  public static Optional<OperatorPattern> pattern(String label) {
    return Stream.concat(PATTERNS.stream(), PRIMITIVES.stream())
        .filter(each -> each.label().equalsIgnoreCase(label))
        .findFirst();
  }

  static Set<String> names() {
    return OPERATORS.keySet();
  }

  /** Whether the node reads each input element about once, so that a prologue is not redone. */
  static boolean takesPrologue(SizedGraph graph, Node node) {
    if (Decompositions.covers(graph, node)) {
      return false;
    }
    if (!node.is("Conv")) {
      return !REREAD_INPUT.contains(FusedOps.unpackedOp(node)) && !CustomOperator.isDeclared(node);
    }
    Shape filter = graph.shape(node.input(1));
    boolean oneTap = filter.size() == filter.dim(0) * filter.dim(1);
    return node.intAttribute("group", 1) == 1 && (oneTap || filter.dim(1) <= FEW_CHANNELS);
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    if (CustomOperator.isDeclared(node)) {
      return Custom.refusal(graph, node);
    }
    if (!graph.type(node.input(0)).isFloat()) {
      return Optional.of("its input is not a float");
    }
    if (graph.usesLaterOutputs(node)) {
      return Optional.of("more than its first output is used");
    }
    return fromNothing(graph, node, FusedOps.unpackedOp(node).equals("Attention") ? 2 : 1)
        .or(() -> operator(node).limits.refusal(graph, node));
  }

  /** Refuses a node that has a result although one of its first so many operands is empty. */
  static Optional<String> fromNothing(SizedGraph graph, Node node, int operands) {
    return Support.when(
        !graph.dims(node.output()).isEmpty()
            && node.inputs().stream().limit(operands).anyMatch(in -> graph.dims(in).isEmpty()),
        FROM_NOTHING);
  }

  static List<Operation> lower(Site site) {
    return CustomOperator.isDeclared(site.node)
        ? List.of(Custom.lower(site))
        : operator(site.node).lowering.apply(site);
  }

  private static Operator operator(Node node) {
    return Objects.requireNonNull(OPERATORS.get(SizedGraph.operator(node)));
  }
}
