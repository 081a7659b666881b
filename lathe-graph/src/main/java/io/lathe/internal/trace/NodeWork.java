package io.lathe.internal.trace;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The least that one run of a node has to do, by the shapes that it really met. A multiply-add
 * counts as two operations, and any other function as one. What is not known is null.
 */
public record NodeWork(@Nullable Long flops, @Nullable Long bytes) {
  /** Their output is their input's memory, under another shape. */
  public static final Set<String> VIEWS =
      words("Reshape Flatten Squeeze Unsqueeze Identity Dropout");

  /** They copy values to other places, and compute nothing. */
  public static final Set<String> MOVES =
      words(
          "Transpose ReorderInput ReorderOutput Concat Split Slice Expand Tile Pad DepthToSpace SpaceToDepth");

  /** They read only as much as they write. */
  private static final Set<String> PICKS = words("Slice Gather GatherND GatherElements");

  private static final Set<String> FILLS = words("Shape Size ConstantOfShape Range Constant");

  /** They compute each output from the inputs at its own position. */
  public static final Set<String> ELEMENTWISE =
      words(
          """
          Abs Add And BiasGelu Cast Ceil Celu Clip Cos DequantizeLinear Div Elu Equal Erf Exp FastGelu
          Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less
          LessOrEqual Log Max Min Mish Mod Mul Neg Not Or Pow PRelu QuantizeLinear QuickGelu
          Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Tan Tanh Where Xor
          """);

  private static Set<String> words(String text) {
    return Set.of(text.strip().split("\\s+"));
  }

  public static NodeWork of(Node node, Function<String, Optional<TensorType>> types) {
    Function<String, Shape> shapes =
        value -> types.apply(value).flatMap(TensorType::shape).orElseThrow();
    return new NodeWork(known(() -> flops(node, shapes)), known(() -> bytes(node, types)));
  }

  /** Returns the operator of which this is ONNX Runtime's quantized or channels-last form. */
  public static String plain(String op) {
    return op.replaceFirst("^(QLinear|Nhwc)", "");
  }

  /** Returns the bytes of a value, if its type is known. */
  public static Optional<Long> size(Optional<TensorType> type) {
    return type.flatMap(
        known -> known.shape().map(shape -> known.dataType().byteSize(shape.size())));
  }

  private static @Nullable Long known(LongSupplier figure) {
    try {
      return figure.getAsLong();
    } catch (NoSuchElementException _) {
      return null;
    }
  }

  private static long bytes(Node node, Function<String, Optional<TensorType>> types) {
    if (!Subgraphs.of(node).isEmpty()) {
      throw new NoSuchElementException();
    }
    if (VIEWS.contains(node.op())) {
      return 0;
    }
    long written = total(node.outputs(), types);
    return FILLS.contains(node.op())
        ? written
        : written + (PICKS.contains(node.op()) ? written : total(node.inputs(), types));
  }

  private static long total(List<String> values, Function<String, Optional<TensorType>> types) {
    return values.stream()
        .filter(value -> !value.isEmpty())
        .distinct()
        .mapToLong(value -> size(types.apply(value)).orElseThrow())
        .sum();
  }

  private static long flops(Node node, Function<String, Shape> shapes) {
    String op = plain(node.op());
    if (Stream.of(VIEWS, MOVES, PICKS, FILLS).anyMatch(ops -> ops.contains(op))) {
      return 0;
    }
    IntFunction<Shape> in = index -> shapes.apply(node.input(index));
    long out = shapes.apply(node.output()).size();
    return switch (op) {
      case "Conv", "FusedConv", "ConvInteger" ->
          2 * out * perFirst(in.apply(node.op().equals("QLinearConv") ? 3 : 1));
      case "ConvTranspose" -> 2 * in.apply(0).size() * perFirst(in.apply(1));
      case "MatMul",
          "FusedMatMul",
          "Gemm",
          "FusedGemm",
          "QGemm",
          "MatMulInteger",
          "MatMulIntegerToFloat",
          "DynamicQuantizeMatMul",
          "MatMulNBits" ->
          2 * out * depth(node, in.apply(0));
      case "MultiHeadAttention" ->
          attention(in.apply(0), node.hasInput(1) ? in.apply(1) : Shape.of(), out);
      case "MaxPool", "AveragePool" ->
          out
              * LongStream.of(node.intsAttribute("kernel_shape").orElseThrow())
                  .reduce(1, (a, b) -> a * b);
      case "GlobalAveragePool", "GlobalMaxPool", "ArgMax", "ArgMin" -> in.apply(0).size();
      case "Softmax",
          "LogSoftmax",
          "LayerNormalization",
          "InstanceNormalization",
          "GroupNormalization" ->
          5 * out;
      case "SkipLayerNormalization" -> 6 * out;
      case "SimplifiedLayerNormalization", "RMSNormalization" -> 3 * out;
      case "BatchNormalization" -> 2 * out;
      case String _ when op.startsWith("Reduce") -> in.apply(0).size();
      case String _ when ELEMENTWISE.contains(op) -> out;
      default -> throw new NoSuchElementException();
    };
  }

  private static long perFirst(Shape filter) {
    return filter.size() / Math.max(filter.dim(0), 1);
  }

  /** Returns the length of the axis that a product sums over. */
  private static long depth(Node node, Shape left) {
    if (left.rank() < 2 || node.intAttribute("transA", 0) == 0) {
      return left.dim(-1);
    }
    return left.dim(node.intAttribute("transBatchA", 0) == 0 ? -2 : 0);
  }

  /** Counts the two products, for keys of [batch, keys, width] or [batch, heads, keys, width]. */
  private static long attention(Shape query, Shape key, long outputs) {
    if (query.rank() != 3 || key.rank() < 3 || key.rank() > 4) {
      throw new NoSuchElementException();
    }
    return 2 * key.dim(-2) * (query.size() + outputs);
  }
}
