package io.lathe.internal.kernel.lower;

import static java.util.Map.entry;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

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
          Attention.PATTERN);

  /** Up to this many input channels, a convolution stages its input through its prologue once. */
  private static final int FEW_CHANNELS = 4;

  private static final Map<String, Function<Site, List<Operation>>> LOWERINGS =
      Map.ofEntries(
          entry("ConvTranspose", TransposedConvolutions::lower),
          one("Conv", Convolution::lower),
          one("Gemm", MatMul::lower),
          one("MatMul", MatMul::lower),
          one("io.lathe.Attention", Attention::lower),
          one("MaxPool", site -> Pooling.lower(site, Combine.MAX)),
          one("AveragePool", site -> Pooling.lower(site, Combine.MEAN)),
          one("GlobalAveragePool", site -> Reduction.lower(site, Combine.MEAN)),
          one("GlobalMaxPool", site -> Reduction.lower(site, Combine.MAX)),
          one("ReduceMean", site -> Reduction.lower(site, Combine.MEAN)),
          one("ReduceMax", site -> Reduction.lower(site, Combine.MAX)),
          one("ReduceMin", site -> Reduction.lower(site, Combine.MIN)),
          one("ReduceSum", site -> Reduction.lower(site, Combine.SUM)),
          one("Softmax", site -> Softmax.lower(site, false)),
          one("LogSoftmax", site -> Softmax.lower(site, true)),
          one("io.lathe.LayerNorm", site -> Norm.lower(site, true)),
          one("io.lathe.RmsNorm", site -> Norm.lower(site, false)),
          one("Resize", Resizes::lower),
          one("Upsample", Resizes::lower));

  private static final Set<String> REREAD_INPUT =
      Set.of("Attention", "ConvTranspose", "Gemm", "MatMul", "Resize", "Upsample");

  private Operations() {}

  private static Map.Entry<String, Function<Site, List<Operation>>> one(
      String operator, Function<Site, Operation> lowering) {
    return entry(operator, lowering.andThen(List::of));
  }

  public static Optional<OperatorPattern> pattern(String label) {
    return PATTERNS.stream().filter(each -> each.label().equalsIgnoreCase(label)).findFirst();
  }

  static Set<String> names() {
    return LOWERINGS.keySet();
  }

  /** Whether the node reads each input element about once, so that a prologue is not redone. */
  static boolean takesPrologue(StaticGraph graph, Node node) {
    if (!node.is("Conv")) {
      return !REREAD_INPUT.contains(node.op()) && !CustomOperator.isDeclared(node);
    }
    Shape filter = graph.shape(node.input(1));
    boolean oneTap = filter.size() == filter.dim(0) * filter.dim(1);
    return node.intAttribute("group", 1) == 1 && (oneTap || filter.dim(1) <= FEW_CHANNELS);
  }

  static List<Operation> lower(Site site) {
    if (CustomOperator.isDeclared(site.node)) {
      return List.of(Custom.lower(site));
    }
    StaticGraph graph = site.graph;
    if (!graph.type(site.node.input(0)).isFloat()) {
      throw site.unsupported("its input is not a float");
    }
    if (graph.usesLaterOutputs(site.node)) {
      throw site.unsupported("more than its first output is used");
    }
    boolean emptyOperand =
        site.inShape.size() == 0
            || (site.node.op().equals("Attention") && site.operand(1).shape().size() == 0);
    if (emptyOperand && site.outShape.size() != 0) {
      throw site.unsupported("it makes values from an empty tensor");
    }
    return Objects.requireNonNull(LOWERINGS.get(StaticGraph.operator(site.node))).apply(site);
  }
}
