package io.lathe.internal.precision;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.FusedOps;
import java.util.Set;

/** What an operator means for precision. An operator that is not listed here is left in FP32. */
enum OperatorKind {
  /** Gains from FP16, and accumulates in FP32 in any serious runtime. */
  PRODUCT,
  /** Safe in FP16 at every opset, but not worth a Cast of its own. */
  FOLLOWER,
  REDUCTION,
  NORM,
  SOFTMAX,
  /** Takes values of ordinary size out of FP16's range, or needs those that are. */
  POWER,
  CONTROL_FLOW,
  OTHER;

  private static final Set<String> PRODUCTS = names("Conv ConvTranspose Gemm MatMul Einsum");

  /** Followers whose operands after the first are sizes, axes or scales. */
  private static final Set<String> RESHAPING =
      names(
          "Reshape Squeeze Unsqueeze Expand Tile Slice Split Resize Upsample Trilu CenterCropPad"
              + " Col2Im");

  private static final Set<String> GATHERS = names("Gather GatherElements GatherND");

  /** Followers whose every operand is data. */
  private static final Set<String> UNIFORM =
      names(
          "Add Sub Mul Div Sum Mean Min Max Neg Abs Clip Relu LeakyRelu PRelu ThresholdedRelu Elu"
              + " Selu Sigmoid HardSigmoid HardSwish Swish Tanh Erf Gelu Softsign Identity Flatten"
              + " Transpose Concat DepthToSpace SpaceToDepth AveragePool GlobalMaxPool");

  private static final Set<String> REDUCTIONS =
      names("GlobalAveragePool GlobalLpPool LpPool CumSum CumProd");

  private static final Set<String> POWERS =
      names("Pow Exp Expm1 Sinh Cosh Tan Reciprocal Sqrt Log Log1p Softplus Mish");

  static OperatorKind of(Node node) {
    String op = operator(node);
    if (!Subgraphs.of(node).isEmpty()) {
      return CONTROL_FLOW;
    }
    if (op.isEmpty()) {
      return OTHER;
    }
    if (PRODUCTS.contains(op)) {
      return PRODUCT;
    }
    if (isSquare(node) || POWERS.contains(op)) {
      return POWER;
    }
    if (isFollower(node)) {
      return FOLLOWER;
    }
    if (op.startsWith("Reduce") || REDUCTIONS.contains(op)) {
      return REDUCTION;
    }
    if (op.endsWith("Normalization") || op.endsWith("Norm") || op.equals("LRN")) {
      return NORM;
    }
    return op.contains("Softmax") || op.equals("Attention") ? SOFTMAX : OTHER;
  }

  /** Returns the name of a standard operator or of one of Lathe's own, and else nothing. */
  static String operator(Node node) {
    return node.domain().isEmpty() || node.domain().equals(FusedOps.LATHE)
        ? FusedOps.unpackedOp(node)
        : "";
  }

  /** Whether a node multiplies matrices, which tensor cores do on narrow operands. */
  static boolean multiplies(Node node) {
    return of(node) == PRODUCT || operator(node).equals("Attention");
  }

  private static boolean isFollower(Node node) {
    return switch (node.op()) {
      case "Where", "Pad" -> true;
      // A second output holds indices, or the statistics of training.
      case "MaxPool", "BatchNormalization" ->
          node.outputs().size() == 1 && node.intAttribute("training_mode", 0) == 0;
      default ->
          UNIFORM.contains(node.op())
              || RESHAPING.contains(node.op())
              || GATHERS.contains(node.op());
    };
  }

  private static boolean isSquare(Node node) {
    return node.is("Mul") && node.input(0).equals(node.input(1));
  }

  /** Whether an operand of a product or a follower has the type of the node's results. */
  static boolean isData(Node node, int operand) {
    return node.hasInput(operand)
        && switch (FusedOps.unpackedOp(node)) {
          case "Where" -> operand > 0;
          case "Attention" -> operand < 3;
          case "Pad" -> operand % 2 == 0;
          default ->
              operand == 0 || !(RESHAPING.contains(node.op()) || GATHERS.contains(node.op()));
        };
  }

  /** Whether the values of an operand decide the shape of the node's result. */
  static boolean steers(Node node, int operand) {
    return node.domain().isEmpty()
        && switch (node.op()) {
          case "Range", "ConstantOfShape" -> true;
          case "NonMaxSuppression" -> operand >= 2;
          case "Pad", "TopK", "OneHot" -> operand == 1;
          default -> operand > 0 && RESHAPING.contains(node.op());
        };
  }

  /** Whether a node reads no element of its operand. */
  static boolean readsShapeOnly(Node node) {
    return node.is("Shape") || node.is("Size");
  }

  static Set<String> names(String spaced) {
    return Set.of(spaced.split(" ", -1));
  }
}
